"""Parquet files with a checksum of all their bytes, which any Parquet reader can still open.

Parquet's own checksums leave out the headers and the footer, which has the columns' names. So a
marker and a SHA-256 are put between the data and the footer, where no reader looks:

    data | marker | SHA-256 of all else | footer | the footer's length | "PAR1"
"""

import hashlib
import io

import pyarrow as pa
import pyarrow.parquet as pq

_MARKER = b"\0hdbandit sha256\0"
_CHECKSUM_BYTES = 32
_LENGTH_BYTES = 4
_MAGIC_BYTES = len(b"PAR1")


def to_parquet(table: pa.Table) -> bytes:
    """Return the content of a Parquet file with a checksum.

    Parameters
    ----------
    table : pyarrow.Table
        What the file is to hold.
    """
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    content = buffer.getvalue()

    footer_end = len(content) - _MAGIC_BYTES - _LENGTH_BYTES
    footer_length = int.from_bytes(content[footer_end:-_MAGIC_BYTES], "little")
    footer_start = footer_end - footer_length
    checksum = hashlib.sha256(content).digest()
    return content[:footer_start] + _MARKER + checksum + content[footer_start:]


def from_parquet(content: bytes) -> pa.Table:
    """Return the table in a Parquet file.

    Parameters
    ----------
    content : bytes
        The whole file. It may lack a checksum, as those of format 1 do.

    Raises
    ------
    OSError
        If the checksum is wrong.
    """
    before, marker, after = content.rpartition(_MARKER)
    if marker:
        checksum = after[:_CHECKSUM_BYTES]
        original = before + after[_CHECKSUM_BYTES:]
        if hashlib.sha256(original).digest() != checksum:
            raise OSError("its checksum is wrong")
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
