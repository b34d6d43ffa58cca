"""What a `$cmd` call asks for, and the script that runs one of its jobs with a Kaldi-style log."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError

MAX_JOBS = 100_000
_USAGE = "usage: $cmd [--mem 4G] [--num-threads N] [--max-jobs-run N] [JOB=1:N] LOG command..."
_RANGE = re.compile(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?")


def _quoted(argument: str) -> str:
    """Kaldi's rule: only white space earns quotes, so that an escaped | or > acts inside the job."""
    if re.fullmatch(r"\S+", argument):
        return argument
    return f"'{argument}'" if '"' in argument else f'"{argument}"'


class Request(NamedTuple):
    options: dict[str, str]  # by name, with underscores
    scheduler_flags: list[str]
    variable: str | None
    jobs: range
    log: str
    command: str

    @classmethod
    def parse(cls, argv: list[str]) -> Request:
        words, options, flags, variable, jobs = list(argv), {}, [], None, range(1, 2)
        while len(words) >= 2:
            if match := _RANGE.fullmatch(words[0]):
                variable, jobs = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
                if not jobs or jobs.start < 1 or jobs.stop - jobs.start > MAX_JOBS:
                    raise InputError(f"the job range {words[0]} needs 1 <= start <= end, and at most {MAX_JOBS} jobs")
                taken = 1
            elif words[0].startswith("--"):
                options[words[0][2:].replace("-", "_")], taken = words[1], 2
            elif words[0].startswith("-"):
                taken = {"-V": 1, "-pe": 3}.get(words[0], 2)
                flags += words[:taken]
            else:
                break
            del words[:taken]
        if len(words) < 2:
            raise InputError(_USAGE)
        if len(jobs) > 1 and str(variable) not in words[0]:
            raise InputError(f"with several jobs the log's name, {words[0]}, must contain {variable}")
        return cls(options, flags, variable, jobs, words[0], " ".join(map(_quoted, words[1:])))

    def number(self, name: str, default: int) -> int:
        text = self.options.get(name, str(default))
        if not text.isdecimal() or int(text) < 1:
            raise InputError(f"--{name.replace('_', '-')} must be a whole number from 1, not '{text}'")
        return int(text)

    def _for_job(self, text: str, job: int) -> str:
        return text.replace(self.variable, str(job)) if self.variable else text

    def log_of(self, job: int) -> Path:
        return Path(self._for_job(self.log, job))

    def script(self, job: int, closing: str) -> str:
        """Bash that runs the job and exits with its status. `closing` may use $status and $SECONDS."""
        log, command = self.log_of(job), self._for_job(self.command, job)
        log.parent.mkdir(parents=True, exist_ok=True)
        # The command is never one argument of a program, which Linux limits to 128 kB. The braces make bash read
        # all of the script first, so that it may come on standard input.
        return f"""{{
printf '# %s\\n' {shlex.quote(command)} "Started at $(date) on $HOSTNAME" ''
(eval {shlex.quote(command)})
status=$?
echo "# Accounting: time=$SECONDS threads={self.number("num_threads", 1)}"
echo "# {closing}"
exit $status
}} >{shlex.quote(str(log.absolute()))} 2>&1 </dev/null
"""
