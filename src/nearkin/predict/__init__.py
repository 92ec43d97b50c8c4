"""From neighbours to answers: shared ties, weights, votes, means, planes and editing."""
