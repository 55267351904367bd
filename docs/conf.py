"""Sphinx settings; `make docs` builds the manual."""

import skriesz

project = "skriesz"
author = "The skriesz developers"
copyright = author
release = skriesz.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
html_theme = "furo"
html_title = "skriesz"
myst_heading_anchors = 3
default_role = "code"

_REQUESTS = "set_fit_request", "set_score_request", "set_partial_fit_request"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "members": True,
    # scikit-learn documents its own methods.
    "inherited-members": "BaseEstimator,ClassifierMixin,TransformerMixin",
    "exclude-members": ",".join(
        [*_REQUESTS, "get_metadata_routing", "set_output", "scale_weights_"]
    ),
}
numpydoc_show_class_members = False
