"""Sphinx's settings: sphinx-build -W docs site"""

import fastops

project = "fastops"
release = fastops.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"fastops {release}"
html_show_copyright = False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
# Pygments need not know every language of a code block.
suppress_warnings = ["misc.highlighting_failure"]
