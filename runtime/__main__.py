from . import cores

cores.share_fairly()

from .cli import main  # noqa: E402

main()
