"""The commands, grouped by topic. A command's docstring is its help text.

So that `--help` is quick, these modules do not import the engine as they load. They reach it through the lazy names of
`eliteness`, through their `TargetOptions`, or by an import inside a function.
"""
