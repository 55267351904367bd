"""What all estimators share: parameters, fitted state, composition and the feature cache."""
