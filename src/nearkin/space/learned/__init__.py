"""The learned metric: `shapes` and `network` apply it; `learning`, `learner` and `descent` train it."""
