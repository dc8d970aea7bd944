"""Sphinx's settings for the manual as a site: `make docs`."""

from evolarium.core.settings import Settings

project = html_title = "Evolarium"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role = "literal"  # docstrings quote names as Markdown does
autodoc_typehints, autodoc_member_order = "none", "bysource"
napoleon_custom_sections = [("Options", "params_style")]
napoleon_use_ivar = True


def _is_settings(value):
    return isinstance(value, type) and issubclass(value, Settings)


def _list_the_settings(app, what, name, value, options, lines):
    """Pydantic keeps their descriptions apart from the docstring."""
    for key, field in value.model_fields.items() if _is_settings(value) else ():
        description = (field.description or "").replace("*", r"\*")
        lines += ["", f":param {key}: {description} The default is ``{field.default!r}``."]


def _shorten_the_signature(app, what, name, value, options, signature, returns):
    return ("(**settings)", None) if _is_settings(value) else None


def setup(app):
    app.connect("autodoc-process-docstring", _list_the_settings)
    app.connect("autodoc-process-signature", _shorten_the_signature)
