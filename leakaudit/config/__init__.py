"""The YAML description and the options that override it, as a Spec."""
