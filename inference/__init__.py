"""All model code. It imports no Django and works on plain dataclasses."""
