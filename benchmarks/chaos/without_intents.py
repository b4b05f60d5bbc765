"""`deskhand`, made to click without recording its intent first, so that the audit can fail."""

from unittest.mock import patch

from ...cli.main import main
from ...jobs.fleet.journal import RedisJournal

if __name__ == "__main__":
    with patch.object(RedisJournal, "intend", autospec=True):
        main()
