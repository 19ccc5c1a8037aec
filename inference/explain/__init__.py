"""Explains why a statement is false by contrast with true statements close to it (NEON, Cheng et al.).

`engine.py` runs three steps: `plausibility.py` estimates whether the statement holds, `instantiations.py`
generates similar true statements, and `reasons.py` samples and ranks explanations.
"""
