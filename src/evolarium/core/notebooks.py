"""What the lower layers need to know of notebooks."""


class Showable:
    """A notebook asks the object itself how it looks, so this is the one import that leads up through the layers."""

    def _repr_html_(self) -> str | None:
        from evolarium.api.notebook import as_html

        return as_html(self)
