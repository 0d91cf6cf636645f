"""The one console for messages and progress bars, so that neither garbles the other."""

from rich.console import Console

# Messages hold users' file names, which must not be read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
