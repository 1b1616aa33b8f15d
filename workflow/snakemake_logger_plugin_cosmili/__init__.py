"""`snakemake --logger cosmili`, which Snakemake finds by the name of this package."""

from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        # Only here, since Snakemake imports all its plugins for any workflow.
        from cosmili.terminal.watcher import Watcher

        quiet = {str(each) for each in self.common_settings.quiet or ()}
        self.watcher = Watcher(
            quiet=bool(quiet & {"all", "progress"}), colour=not self.common_settings.nocolor
        )

    def emit(self, record: LogRecord) -> None:
        self.watcher.take(record)

    def close(self) -> None:
        self.watcher.close()
        super().close()
