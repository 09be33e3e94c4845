"""The commands, grouped by topic.

- `index.py`: index
- `search.py`: search, similar, explain, run
- `maintenance.py`: info, get, delete, compact, check
- `words.py`: analyze, term, topics, keywords, plot
- `evaluation.py`: evaluate, tune
- `serve.py`: serve

Each imports the engine inside its function, so that `--help` is quick. A command's docstring is its help text.
"""
