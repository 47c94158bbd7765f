"""Classification: its metrics, calibration and confusion statistics."""
