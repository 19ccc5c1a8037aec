import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inference.runtime.int8.prefix_cache import PrefixCache, count_nodes

SEQUENCES = st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=6), min_size=1, max_size=4)


class DigitDecoder:
    """A token's logit is the number whose digit at each position is the token attended to there."""

    capacity = 0
    token_count = 0

    def allocate_cache(self, capacity):
        return [np.zeros((1, 1, capacity, 1))]

    def run_forward(self, inputs, cache):
        self.token_count += len(inputs.tokens)
        values = cache[0][0, 0, : inputs.attention_mask.shape[1], 0]
        values[-len(inputs.tokens) :] = inputs.tokens * 10**inputs.positions
        return (inputs.attention_mask @ values)[inputs.logit_rows, None]


@given(st.lists(SEQUENCES, min_size=1, max_size=6), st.integers(1, 6))
def test_token_attends_to_exactly_its_prefix_after_any_calls(calls, row_count):
    prefix_cache = PrefixCache(DigitDecoder(), capacity=24)
    for sequences in calls:
        counts = [min(row_count, len(tokens)) for tokens in sequences]
        for tokens, count, logits in zip(
            sequences, counts, prefix_cache.compute_logits(sequences, counts), strict=True
        ):
            expected = np.cumsum([token * 10**position for position, token in enumerate(tokens)])
            assert logits[:, 0].tolist() == expected[-count:].tolist()


@given(SEQUENCES)
def test_shared_prefixes_are_computed_once(sequences):
    decoder = DigitDecoder()
    PrefixCache(decoder, capacity=24).compute_logits(sequences, [1] * len(sequences))
    prefixes = {tuple(tokens[: index + 1]) for tokens in sequences for index in range(len(tokens))}
    assert decoder.token_count == count_nodes(sequences) == len(prefixes)
