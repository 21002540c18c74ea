"""Running a live job: open its parts, follow the stream, and sum up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice

from ..errors import UserError, log
from ..ranging.predict import warn_of_flags
from ..ranging.score import Score
from ..text import counted
from . import streams
from .job import POSITIONS, Job, Output, Source
from .loop import Stream, follow, located
from .reader import Reader


def show_ranges(job: Job, parts: Sequence[Source | Output]) -> None:
    """Until the source ends, the job's count is reached, or Ctrl-C."""
    score = Score()
    with _opened(job, parts) as stream:
        for session in islice(filter(None, follow(stream, job.sinks)), job.count):
            score.add(session)
    warn_of_flags(score.flags)
    log.info("%s", score)


def show_positions(job: Job, parts: Sequence[Source | Output]) -> None:
    """The same for positions, which the host finds."""
    from ..positioning import live, locate  # `monitor` must not wait for scipy

    flags: Counter[str] = Counter()
    with _opened(job, parts) as stream:
        tags = live.Tags(job.require_locator(), job.track, job.rooms, job.motion)
        for position in islice(located(stream, job.sinks, tags, job.speed), job.count):
            flags[position.get("flag", "")] += 1
        if not job.count:
            job.linger()
    locate.warn_of_flags({flag: count for flag, count in flags.items() if flag})
    method = job.require_locator().method + ", tracked" * job.track
    log.info("%s, by %s.", counted(flags.total(), "position"), method)


@contextmanager
def _opened(job: Job, parts: Sequence[Source | Output]) -> Iterator[Stream]:
    job.source = source = _chosen(job, [each for each in parts if isinstance(each, Source)])
    if job.mode == POSITIONS and not source.has_anchors:
        job.require_locator()
    stream = source.open(job)
    with ExitStack() as stack:
        job.sinks += [stack.enter_context(p.open(job)) for p in parts if isinstance(p, Output)]
        if job.mode == POSITIONS and source.blocks:  # scans end while it is silent too
            stream = stack.enter_context(closing(Reader(stream))).heard()
        if job.mode == POSITIONS and job.model:
            stream = streams.with_estimates(stream, job.model)
        with closing(stream), suppress(KeyboardInterrupt):
            yield stream


def _chosen(job: Job, sources: list[Source]) -> Source:
    names = [next(iter(vars(each))) for each in sources]
    chosen = [each for each, name in zip(sources, names, strict=True) if getattr(each, name)]
    if chosen[1:]:
        raise UserError(f"Give only one of `{'`, `'.join(names[:-1])}` and `{names[-1]}`.")
    source = next(iter(chosen or [each for each in sources if each.is_default(job)]))
    for other, first in zip(sources, names, strict=True):
        given = [name for name, value in vars(other).items() if value != getattr(type(other), name)]
        if given and other is not source:
            raise UserError(f"`{given[0]}` is for `{first}`. Leave it out, or give that.")
    return source
