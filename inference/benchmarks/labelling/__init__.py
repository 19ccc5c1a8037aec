"""`differentia benchmark labelling`: active learning on a labelled corpus, with simulated voters."""
