"""A prediction written as other programs write it. Each writer takes the cells and a folder."""

import io
import tarfile

import anndata
import h5py
import numpy as np
import zstandard

PAYLOAD = "pred.h5ad.zst"


def written(cells, folder, name="upload.h5ad", **options):
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(folder / name, **options)
    return folder / name


def in_memory(change, **options):
    """`change` edits a copy of the cells, or returns other cells."""

    def write(cells, folder):
        changed = change(cells := cells.copy())
        return written(cells if changed is None else changed, folder, **options)

    return write


def on_disk(change, **options):
    """`change` edits the open HDF5 file."""

    def write(cells, folder):
        with h5py.File(path := written(cells, folder, **options), "a") as file:
            change(file)
        return path

    return write


def as_bytes(change, first=written):
    """`change` gives the bytes to send, from those that `first` wrote."""

    def write(cells, folder):
        (folder / "upload").write_bytes(change(first(cells, folder).read_bytes()))
        return folder / "upload"

    return write


def replace(file, name, values):
    file.pop(name, None)
    group, _, key = name.rpartition("/")
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.io.write_elem(file.require_group(group) if group else file, key, values)


def zstd(content, **options):
    return zstandard.ZstdCompressor(**options).compress(content)


def member(name, **fields):
    made = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(made, field, value)
    return made


def tar(*members, style=tarfile.PAX_FORMAT):
    """Each is a name or a `member`, with its content."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=style) as archive:
        for name, content in members:
            header = member(name) if isinstance(name, str) else name
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def anndata_0_6(cells, folder):
    """Each table is one compound dataset, with its categories in `uns`."""
    with h5py.File(folder / "upload.h5ad", "w") as file:
        for name, table in (("obs", cells.obs), ("var", cells.var)):
            columns = {"index": table.index.to_numpy("S")}
            for column, values in table.items():
                columns[column] = values.cat.codes.to_numpy()
                file[f"uns/{column}_categories"] = values.cat.categories.to_numpy("S")
            file[name] = np.rec.fromarrays(list(columns.values()), names=list(columns))
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(cells.X, part)
        file["X"].attrs.update(h5sparse_format=cells.X.format, h5sparse_shape=cells.shape)
    return folder / "upload.h5ad"


def anndata_0_14(cells, folder):
    """With `compat="0.14"`, columns and keys are numbered, and their names are in an array."""
    if hasattr(anndata, "WriteCompat"):
        return written(cells, folder, compat="0.14")

    def number(group, names, stem, listing, version):
        for at, name in enumerate(names):
            group.move(name, f"{stem}_{at}")
        texts = group.create_dataset(listing, data=names, dtype=h5py.string_dtype())
        texts.attrs.update({"encoding-type": "string-array", "encoding-version": "0.2.0"})
        group.attrs["encoding-version"] = version

    with h5py.File(path := written(cells, folder), "a") as file:
        for table in (file["obs"], file["var"]):
            names = [table.attrs.pop("_index"), *table.attrs.pop("column-order")]
            number(table, names, "column", "columns", "0.3.0")
            table.attrs["df:index"] = 0
        for mapping in (*file["uns"].values(), file["uns"], file["layers"], file["obsm"]):
            number(mapping, list(mapping), "item", "keys", "0.2.0")
    return path


def anndata_0_7(cells, folder):
    """A categorical column is its codes, with a reference to its categories."""
    with h5py.File(path := written(cells, folder), "a") as file:
        for column in cells.obs:
            file.move(f"obs/{column}", "old")
            file.move("old/codes", f"obs/{column}")
            file.move("old/categories", f"obs/__categories/{column}")
            file["obs"][column].attrs.clear()
            file["obs"][column].attrs["categories"] = file["obs/__categories"][column].ref
            del file["old"]
        file["obs"].attrs["encoding-version"] = "0.1.0"
    return path
