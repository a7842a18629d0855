"""Decoding one track of a recording, block by block, at the rate of the analysis."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr
import xxhash

from pcdcube.errors import PcdcubeError
from pcdcube.kernels.lpcc import constant_runs

#: The longest recording, counted at the rate of the analysis: three hours at 8 kHz.
MAX_SAMPLES = 86_400_000

_BLOCK = 2**17
_SHORTEST_SILENCE = 0.002
_AMR_FRAME = 0.02
_AMR_PAUSE_BYTES = 6
# Containers only: a playlist would make FFmpeg open other files or addresses.
_AV_FORMATS = "mov,amr,amrnb,amrwb,aac,asf,matroska,ogg,wav,nistsphere,mp3,avi,caf,ac3,dss,wv"
_CUT_SHORT = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
# A recorder that cannot seek back writes a huge placeholder for the length.
_UNKNOWN_LENGTH = 0x7FFF0000


class Header(NamedTuple):
    """What a recording says of itself."""

    sample_rate: int
    tracks: int
    duration: float


class Audio(NamedTuple):
    """One track of a recording."""

    #: float32, at the rate that was asked for.
    samples: np.ndarray
    #: A hash of the track as decoded, which a lossless copy in any format shares.
    content_hash: str
    #: Start and end in seconds of each stretch of digital silence, over (stretch, 2).
    silences: np.ndarray


def check_audio(path: Path, sample_rate: int, track: int | None = None) -> Header:
    """Refuse what `read_audio` would refuse at once, and return the header."""
    with _decoded(path) as (header, blocks):
        _require_usable(path, header, sample_rate, track)
        if header.tracks > 1 and not track and (first := next(blocks, None)) is not None:
            _one_track(path, first, track)
    return header


def read_audio(
    path: Path,
    sample_rate: int,
    track: int | None = None,
    listener: Callable[[np.ndarray, int], None] | None = None,
) -> Audio:
    """Decode a recording and resample it. `track` counts from 1, and is needed if tracks differ.

    A `listener` is given each block before it is resampled, and its rate.
    """
    with _decoded(path) as (header, blocks):
        _require_usable(path, header, sample_rate, track)
        rate = header.sample_rate
        stream = soxr.ResampleStream(rate, sample_rate, 1) if rate != sample_rate else None
        digest, runs = xxhash.xxh3_128(), [np.empty((0, 2), np.int64)]
        samples, read = bytearray(), 0
        for block in blocks:
            side = _one_track(path, block, track)
            digest.update(side.data)
            if listener:
                listener(side, rate)
            runs.append(read + constant_runs(side, round(_SHORTEST_SILENCE * rate)))
            samples += (stream.resample_chunk(side) if stream else side).data
            read += len(side)
            _require_length(path, read / rate, sample_rate)
        if stream:
            samples += stream.resample_chunk(np.empty(0, np.float32), last=True).data
    signal = np.frombuffer(samples, np.float32)
    if not len(signal):
        raise PcdcubeError(f"{path} holds no sound.")
    if not np.isfinite([signal.min(), signal.max()]).all():
        raise PcdcubeError(f"{path} holds samples that are NaN or infinite. Export it again.")
    return Audio(signal, digest.hexdigest(), _joined(np.concatenate(runs)) / rate)


def _require_usable(path: Path, header: Header, sample_rate: int, track: int | None) -> None:
    if header.sample_rate < sample_rate:
        raise PcdcubeError(
            f"{path} is sampled at {header.sample_rate} Hz, below the analysis rate of "
            f"{sample_rate} Hz, so its upper bands hold nothing. "
            "Lower --sample-rate, or leave the recording out."
        )
    if track and track > header.tracks:
        raise PcdcubeError(f"{path} has no track {track}; it has {header.tracks}.")
    if not header.duration:
        raise PcdcubeError(f"{path} holds no sound.")
    _require_length(path, header.duration, sample_rate)


def _require_length(path: Path, duration: float, sample_rate: int) -> None:
    if duration * sample_rate > MAX_SAMPLES:
        raise PcdcubeError(
            f"{path} lasts {duration / 3600:.2f} hours; the limit at {sample_rate} Hz is "
            f"{MAX_SAMPLES / sample_rate / 3600:.2f} hours. Cut it into shorter recordings."
        )


def _one_track(path: Path, block: np.ndarray, track: int | None) -> np.ndarray:
    if not track and any((side != block[:, 0]).any() for side in block.T[1:]):
        raise PcdcubeError(
            f"{path} has {block.shape[1]} tracks that differ, and they are never mixed. "
            "Choose one in the manifest's column track: 1 or left, 2 or right."
        )
    return np.ascontiguousarray(block[:, (track or 1) - 1])


def _joined(runs: np.ndarray) -> np.ndarray:
    """Join runs that meet, as those on either side of a block's edge do."""
    edges = runs.ravel()
    meeting = np.flatnonzero(runs[1:, 0] == runs[:-1, 1]) * 2 + 1
    return np.delete(edges, [*meeting, *meeting + 1]).reshape(-1, 2) if len(meeting) else runs


class _ForwardFile(soundfile.SoundFile):
    """Otherwise soundfile seeks after each read, which restarts an MP3 decoder and is slow."""

    def seekable(self) -> bool:
        return False

    def float_blocks(self) -> Iterator[np.ndarray]:
        size = max(1, min(self.frames, _BLOCK))
        while len(block := self.read(size, "float32", always_2d=True)):
            yield block


@contextmanager
def _decoded(path: Path) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    """Open a recording by its content, and give its float32 blocks over (sample, track)."""
    try:
        file = _ForwardFile(path)
    except (soundfile.LibsndfileError, TypeError):  # TypeError: named .raw, so without a header
        with _decoded_by_av(path) as opened:
            yield opened
        return
    with file:
        cut = _CUT_SHORT.search(file.extra_info)
        if cut and int(cut[2]) + 4 < int(cut[1]) < _UNKNOWN_LENGTH:
            raise PcdcubeError(
                f"{path} is cut short: it holds {int(cut[2]):,} of the {int(cut[1]):,} bytes of "
                "sound that its header promises. Copy it again."
            )
        # A stream of unknown length reports the largest count; the decoder then finds its end.
        frames = file.frames if file.frames < 2**62 else _count_frames(path)
        header = Header(file.samplerate, file.channels, frames / file.samplerate)
        try:
            yield header, file.float_blocks()
        except soundfile.LibsndfileError as error:
            raise PcdcubeError(f"{path} is damaged: {error.error_string}") from None


def _count_frames(path: Path) -> int:
    with _ForwardFile(path) as file:
        return sum(map(len, file.float_blocks()))


@contextmanager
def _decoded_by_av(path: Path) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    if not path.is_file():
        raise PcdcubeError(f"{path} does not exist.")
    try:
        import av
    except ImportError:
        raise PcdcubeError(
            f"{path} is not WAV, FLAC, MP3, Ogg, AIFF or SPHERE. Other formats, such as m4a and "
            "AMR, need the av package: pip install av"
        ) from None
    options = {"format_whitelist": _AV_FORMATS}
    try:
        with av.open(str(path.absolute()), container_options=options) as container:
            if not container.streams.audio:
                raise PcdcubeError(f"{path} holds no sound.")
            stream = container.streams.audio[0]
            # Headers of these formats only estimate the length; the packets give it.
            heard = (packet for packet in container.demux(stream) if (packet.pts or 0) >= 0)
            ticks = sum(packet.duration or 0 for packet in heard)
            codec = stream.codec_context
            header = Header(codec.rate, codec.channels, float(ticks * (stream.time_base or 0)))
        with av.open(str(path.absolute()), container_options=options) as container:
            yield header, _av_blocks(container, av.AudioResampler("flt"))
    except av.FFmpegError:
        raise PcdcubeError(f"{path} is damaged, or is not a recording in a known format.") from None


def _av_blocks(container: Any, converter: Any) -> Iterator[np.ndarray]:
    stream = container.streams.audio[0]
    codec = stream.codec_context
    for packet in container.demux(stream):
        # FFmpeg cannot decode AMR's pauses. Skipping them would shift every later label.
        if codec.name.startswith("amr") and 0 < packet.size <= _AMR_PAUSE_BYTES:
            yield np.zeros((round(_AMR_FRAME * codec.rate), codec.channels), np.float32)
            continue
        for frame in packet.decode():
            for block in converter.resample(frame):
                yield block.to_ndarray().reshape(block.samples, -1)
