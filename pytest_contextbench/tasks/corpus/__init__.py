"""Questions about a corpus, with their plans, audit, generator, reference route and causes of failure."""
