"""Any estimator with the interface of scikit-learn, by name or from custom/."""
