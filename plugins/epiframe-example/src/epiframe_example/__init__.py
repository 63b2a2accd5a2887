"""One epiframe plugin of each kind; `docs/reference/plugins.md` walks through them."""
