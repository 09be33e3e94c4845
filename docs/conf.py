"""Sphinx's configuration.

The source folder is the top of the repository and not `docs/`. So the README and the other top-level pages are part of
the site as they are, and the same relative links work both in the site and on a code host.
"""

import os
import re

# Autodoc alters the annotations of pydantic's base class, after which LlamaIndex can no longer be imported.
import llama_index.core  # noqa: F401

import eliteness
from eliteness.cli import eliteness as command_group

# The reference imports Haystack, which would otherwise report its use to its makers.
os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

project = "eliteness"
release = eliteness.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**.md"]
exclude_patterns = [".*", "build"]

myst_heading_anchors = 3
smartquotes = False  # They would turn the hyphens of an option into a dash.
default_role = "code"  # In docstrings, single backticks mean code.

autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"eliteness {release}"
html_extra_path = ["index.html"]
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False


def flags_of(command):
    return {flag for option in command_group.commands[command].params for flag in option.opts}


def omit_shared_options(app, context, lines):
    """Describe the options that every command with a TARGET takes only once, under `index`."""
    if context.command.name not in ("index", "analyze"):
        text = "\n".join(lines)
        for flag in flags_of("index") & flags_of("search"):
            # An option is its directive, and the blank or indented lines that follow.
            text = re.sub(rf"^\.\. option:: {flag}([ ,].*)?(\n( .*)?$)*", "", text, flags=re.MULTILINE)
        lines[:] = text.splitlines()


def omit_arguments(app, context, lines):
    """Leave out the list of a command's arguments, which only repeats its usage line."""
    lines.clear()


def is_boilerplate(app, kind, name, member, skip, options):
    """Skip the members that Python and the frameworks generate, with docstrings of their own."""
    is_tuple_field = str(member.__doc__).startswith("Alias for field number")
    return (
        is_tuple_field
        or name in ("model_config", "model_post_init")
        or bool(re.fullmatch(r"set_\w+_request", name))
        or None
    )


def setup(app):
    app.connect("autodoc-skip-member", is_boilerplate)
    app.connect("sphinx-click-process-arguments", omit_arguments)
    app.connect("sphinx-click-process-options", omit_shared_options)
