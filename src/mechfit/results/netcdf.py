"""Write a tree of arrays as a netCDF-4 file, in memory, because HDF5 does not survive a full disk.

xarray's own writer takes ten times as long over a result's hundred small arrays, and loads Dask to do it.
"""

import io
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np
import xarray as xr

_NO_VARIABLE = "This is a netCDF dimension but not a netCDF variable."  # the format's own words


def as_bytes(tree: xr.DataTree) -> bytes:
    numbers = itertools.count()
    file = io.BytesIO()
    with h5py.File(file, "w", track_order=True) as root:
        for path, node in tree.subtree_with_keys:
            group = root if node is tree else root.create_group(path, track_order=True)
            _write(group, node.to_dataset(), numbers)
    return file.getvalue()


def _write(group: h5py.Group, data: xr.Dataset, numbers: Iterator[int]) -> None:
    """A dimension is an HDF5 dimension scale, with a number that no other in the file has."""
    others = " ".join(str(name) for name in data.coords if name not in data.dims)
    _describe(group, data.attrs | ({"coordinates": others} if others else {}))
    ids = dict(zip(data.sizes, numbers, strict=False))
    stored = {name: _array(group, str(name), each) for name, each in data.variables.items()}
    scales = {}
    for dim, size in data.sizes.items():
        if dim in stored:
            scales[dim] = stored[dim]
        else:
            scales[dim] = group.create_dataset(dim, (size,), ">f4", track_order=True)
        scales[dim].make_scale(dim if dim in stored else f"{_NO_VARIABLE}{size:10}")
        scales[dim].attrs["_Netcdf4Dimid"] = np.int32(ids[dim])
    for name, each in data.variables.items():
        if each.dims:
            stored[name].attrs["_Netcdf4Coordinates"] = np.array([ids[dim] for dim in each.dims], np.int32)
        for at, dim in enumerate(() if name in scales else each.dims):
            h5py.h5ds.attach_scale(stored[name].id, scales[dim].id, at)


def _array(group: h5py.Group, name: str, variable: xr.Variable) -> h5py.Dataset:
    values = variable.values
    attributes = dict(variable.attrs)
    if "/" in name:
        raise ValueError(f"netCDF allows no slash in the name {name!r}.")
    if values.dtype.kind in "OUT":
        values = values.astype(object).astype(h5py.string_dtype())
    elif values.dtype.kind == "b":
        values = values.astype(np.int8)
        attributes["dtype"] = "bool"
    elif values.dtype.kind == "f":
        attributes["_FillValue"] = values.dtype.type(np.nan)
    stored = group.create_dataset(name, data=values, fillvalue=attributes.get("_FillValue"), track_order=True)
    _describe(stored, attributes)
    return stored


def _describe(stored: h5py.HLObject, attributes: Mapping[Any, Any]) -> None:
    for name, value in attributes.items():
        if not isinstance(value, str):
            value = np.atleast_1d(value)
            value = value.astype(h5py.string_dtype()) if value.dtype.kind == "U" else value
        stored.attrs[name] = str(value) if isinstance(value, str) else value
