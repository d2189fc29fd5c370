"""What ties the world frame to the globe (WGS 84)."""

import cmath
import math
from typing import NamedTuple

import msgspec

from sonar_perception.errors import SonarError

MIN_SPREAD = 3.0  # Metres that the vehicle must have moved before its fixes show where north is.
MIN_TURN = math.radians(1)  # A world that is turned by less is taken to point north.


class Geodetic(NamedTuple):
    latitude: float
    longitude: float
    height: float = 0.0


def east_north_of(place: Geodetic, origin: Geodetic) -> complex:
    import pymap3d

    east, north, _ = pymap3d.geodetic2enu(*place[:2], origin.height, *origin)
    return complex(east, north)


class Georeference(msgspec.Struct, frozen=True):
    """The world's east and north, turned and then shifted, are metres from `origin`."""

    origin: Geodetic
    turn: float = 0.0  # Radians, anticlockwise.
    shift: tuple[float, float] = (0.0, 0.0)
    misfit: float = 0.0  # The RMS distance between the fixes and the poses, in metres.

    def latitude_longitude(self, east: float, north: float) -> tuple[float, float]:
        import pymap3d

        place = complex(east, north) * cmath.rect(1, self.turn) + complex(*self.shift)
        latitude, longitude, _ = pymap3d.enu2geodetic(place.real, place.imag, 0, *self.origin)
        return float(latitude), float(longitude)

    def east_north(self, latitude: float, longitude: float) -> complex:
        """The inverse of `latitude_longitude`."""
        place = east_north_of(Geodetic(latitude, longitude), self.origin)
        return (place - complex(*self.shift)) * cmath.rect(1, -self.turn)


class FixAlignment:
    """The rigid least-squares fit of the vehicle's positions to its fixes, from running sums."""

    def __init__(self) -> None:
        self._origin: Geodetic | None = None
        self._start = 0j  # Taken off the positions, which may be as large as UTM's.
        self._count = 0
        self._positions = self._fixes = self._products = 0j
        self._position_squares = self._fix_squares = 0.0

    def add(self, fix: Geodetic, east: float, north: float) -> None:
        if not self._origin:
            self._origin, self._start = fix._replace(height=0.0), complex(east, north)
        position, place = complex(east, north) - self._start, east_north_of(fix, self._origin)
        self._count += 1
        self._positions += position
        self._fixes += place
        self._products += place * position.conjugate()
        self._position_squares += abs(position) ** 2
        self._fix_squares += abs(place) ** 2

    def georeference(self) -> Georeference | None:
        if not self._origin:
            return None
        count = self._count
        position, place = self._positions / count, self._fixes / count
        covariance = self._products / count - place * position.conjugate()
        variance = max(self._position_squares / count - abs(position) ** 2, 0.0)
        both = variance + self._fix_squares / count - abs(place) ** 2
        turn, noise = cmath.phase(covariance), math.sqrt(max(both - 2 * abs(covariance), 0))
        spread = math.sqrt(variance)
        # Errors of successive fixes are alike, so many fixes count as a few.
        if spread < MIN_SPREAD or abs(turn) < max(MIN_TURN, noise / spread / 2):
            turn = 0.0
        rotation = cmath.rect(1, turn)
        shift = place - (position + self._start) * rotation
        misfit = math.sqrt(max(both - 2 * (covariance * rotation.conjugate()).real, 0))
        return Georeference(self._origin, turn, (shift.real, shift.imag), misfit)


def require_globe(georeference: Georeference | None) -> Georeference:
    if not georeference:
        raise SonarError(
            "GeoJSON and KML need latitude and longitude, and there is no NavSatFix: give the "
            "world frame's origin with --origin LATITUDE,LONGITUDE, or write .csv or .html"
        )
    return georeference
