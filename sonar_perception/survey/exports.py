"""A survey's contacts as CSV, GeoJSON, KML or an HTML report."""

from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from sonar_perception.errors import SonarError
from sonar_perception.io.csv_files import csv_bytes
from sonar_perception.io.files import write_whole
from sonar_perception.survey.globe import require_globe
from sonar_perception.survey.result import COLUMNS, DEGREE_DIGITS, SurveyResult

ON_THE_GLOBE = (".geojson", ".kml")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise SonarError(f"contacts cannot be written as {path}: end it in {', '.join(WRITERS)}")


def contacts_file(suffix: str, result: SurveyResult) -> bytes:
    check_format(Path(f"contacts{suffix}"))
    return WRITERS[suffix.lower()](result)


def write_contacts(path: Path, result: SurveyResult) -> None:
    """The format follows from the suffix."""
    write_whole(path, contacts_file(path.suffix, result))


def _csv(result: SurveyResult) -> bytes:
    return csv_bytes([COLUMNS, *(result.record(contact).values() for contact in result.contacts)])


def _geojson(result: SurveyResult) -> bytes:
    require_globe(result.georeference)
    features = [
        {
            "type": "Feature",
            "id": record["id"],
            "geometry": {"type": "Point", "coordinates": [record["longitude"], record["latitude"]]},
            "properties": record,
        }
        for record in map(result.record, result.contacts)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    return msgspec.json.format(msgspec.json.encode(collection), indent=1) + b"\n"


def _kml(result: SurveyResult) -> bytes:
    require_globe(result.georeference)
    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _child(root, "Document")
    _child(document, "name", "Sonar contacts")
    for record in map(result.record, result.contacts):
        placemark = _child(document, "Placemark")
        _child(placemark, "name", f"{record['id']} {record['label']}")
        details = _child(placemark, "ExtendedData")
        for name, value in record.items():
            _child(ElementTree.SubElement(details, "Data", name=name), "value", str(value))
        place = (record["longitude"], record["latitude"])
        text = ",".join(f"{degrees:.{DEGREE_DIGITS}f}" for degrees in place)
        _child(_child(placemark, "Point"), "coordinates", text)
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return content + b"\n"


def _child(parent: ElementTree.Element, tag: str, text: str | None = None) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    element.text = text
    return element


def _html(result: SurveyResult) -> bytes:
    from sonar_perception.survey.report import report_page

    return report_page(result, _csv(result))


WRITERS: dict[str, Callable[[SurveyResult], bytes]] = {
    ".csv": _csv,
    ".geojson": _geojson,
    ".kml": _kml,
    ".html": _html,
}
