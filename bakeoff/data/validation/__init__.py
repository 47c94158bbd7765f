"""The validate stage. Start at `validate.validate_data`, or `inspection.inspect_data`."""
