"""Settings for the API reference, which `nox -s docs` builds."""

project = "semiaxis"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
suppress_warnings = ["ref.ref", "ref.term"]  # Inherited docstrings link to scikit-learn's manual.
