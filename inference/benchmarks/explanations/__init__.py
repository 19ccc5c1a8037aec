"""Reproduces the table of the NEON paper (Cheng et al.). The rows differ in the hints of their prompts:

- repeat: no model; the statement is its own explanation.
- random, bm25, embedding: five true statements retrieved from the training split, or else from the cases.
- no-hint: none, with the same demonstrations, sampling and ranking.
- correct: the data set's true counterpart of the statement.
- top-1, in-context, cgmh: the best generated instantiation, or up to five by either method.
- ranked: the instantiations of in-context, used only to rank the explanations.
- in-context-N: up to N instantiations.
"""
