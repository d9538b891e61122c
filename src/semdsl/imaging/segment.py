"""Segmentation: a scan to conductor and vias, with no settings."""

import numpy as np

from semdsl.imaging.micrograph import Micrograph, Reading
from semdsl.imaging.segmentation import Segmentation


def segment(micrograph: Micrograph, reading: Reading = Reading()) -> Segmentation:
    """Find the conductor and the vias in a scan."""
    grey = 255 - micrograph.grey if reading.invert else micrograph.grey
    none = np.empty((0, 3))
    if reading.threshold is not None:
        return Segmentation(np.ascontiguousarray(grey > reading.threshold), none)
    low, high = grey.min(), grey.max()
    if low == high:
        return Segmentation(np.full(grey.shape, bool(high == 255)), none)
    if np.all((grey == low) | (grey == high)):
        return Segmentation(np.ascontiguousarray(grey == high), none)
    from scipy import ndimage as ndi
    from skimage.feature import peak_local_max
    from skimage.filters import threshold_otsu

    smooth = ndi.gaussian_filter(grey.astype(np.float32), 1.5)
    cut = threshold_otsu(np.minimum(smooth, np.percentile(smooth, 90)))
    ground, wire = np.median(smooth[smooth <= cut]), np.median(smooth[smooth > cut])
    relief = ((smooth - ground) / (wire - ground)).astype(np.float32)
    mask = relief > 0.5
    peaks = peak_local_max(relief, min_distance=4, threshold_abs=1.8)
    radius = 0.7 * ndi.distance_transform_edt(mask)[tuple(peaks.T)]
    return Segmentation(mask, np.column_stack([peaks[:, ::-1] + 0.5, radius]), None, relief)
