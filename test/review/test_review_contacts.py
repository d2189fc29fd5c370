"""Decisions on contacts: what they export, what they teach, and what they outlast."""

import math
from dataclasses import replace
from pathlib import Path

import pytest

from sonar_perception import load_model
from sonar_perception.settings.survey import SurveySettings

from helpers import csv_rows


def mapped(client):
    client("contacts/survey", {})
    return client("contacts")["contacts"]


def decide(client, action, *contacts, name=None):
    client(
        "contacts/decide", {"keys": [c["key"] for c in contacts], "action": action, "name": name}
    )
    return client("contacts")["contacts"]


def exported(client):
    return csv_rows(Path(client("contacts/export", {"format": "csv"})["path"]).read_text())


@pytest.fixture
def surveyed(serve, short_survey):
    bag, model, _ = short_survey
    client = serve(bag, model=model)
    return client, mapped(client)


def test_the_uncorrected_list_is_that_of_the_survey_command(surveyed, short_survey, run):
    bag, model, targets = short_survey
    client, contacts = surveyed
    assert exported(client) == csv_rows(run("survey", bag, "--model", model, "--jobs", 1))
    for target in targets:
        assert min(math.dist(one["place"], (target.x, target.y)) for one in contacts) < 0.5


def test_corrections_are_exported_teach_and_undo_as_one(surveyed):
    client, (first, second, third, fourth, *rest) = surveyed
    decide(client, "rename", first, name="anchor")
    decide(client, "reject", second)
    decide(client, "merge", third, fourth)
    rows = exported(client)
    assert [int(row["id"]) for row in rows] == [one["id"] for one in (first, third, *rest)]
    assert rows[0]["label"] == "anchor"
    assert int(rows[1]["sightings"]) == third["sightings"] + fourth["sightings"]
    stale = {"keys": [second["key"]], "action": "confirm", "name": None}
    assert "the contacts have changed" in client.refused("contacts/decide", stale)

    for contact, name in ((first, "anchor"), (second, "background")):
        _, number, _ = contact["best"]
        assert name in [label["name"] for label in client.labels(number)]
    taught = load_model(client("save-model", {})["path"])
    assert set(taught.labels) >= {"anchor", *client.bench.coach.base.labels}

    client("undo", {})
    client("undo", {})
    assert len(exported(client)) == 4 + len(rest)
    assert "background" not in [label["name"] for label in client.labels(second["best"][1])]


def test_decisions_outlast_a_restart_and_a_new_model(surveyed, serve, short_survey):
    client, (first, second, *_) = surveyed
    decide(client, "rename", first, name="anchor")
    decide(client, "reject", second)

    again = serve(short_survey[0], model=short_survey[1])
    contacts = mapped(again)
    for old, status in ((first, "confirmed"), (second, "rejected")):
        [near] = [one for one in contacts if math.dist(one["place"], old["place"]) < 0.3]
        assert near["status"] == status

    desk = again.bench.desk
    desk.chart = replace(desk.chart, result=replace(desk.chart.result, contacts=[]))
    [kept] = exported(again)
    assert kept["label"] == "anchor"
    assert math.dist((float(kept["x_m"]), float(kept["y_m"])), first["place"]) < 0.01


def test_decisions_are_not_laid_over_other_navigation(surveyed, serve, short_survey):
    client, contacts = surveyed
    decide(client, "reject", contacts[0])
    other = serve(short_survey[0], model=short_survey[1], survey=SurveySettings(clock_offset=0.2))
    assert not any(one["status"] for one in mapped(other))
    assert other("contacts")["survey"]["set_aside"] == 1


def test_decisions_stay_when_an_origin_is_added_for_an_export(surveyed, serve, short_survey):
    client, contacts = surveyed
    decide(client, "reject", contacts[0])
    assert client("contacts")["survey"]["compass"] == ["N", 0]
    other = serve(short_survey[0], model=short_survey[1], survey=SurveySettings(origin="10,20"))
    assert [one["status"] for one in mapped(other)].count("rejected") == 1
    assert "origin:=10,20" in other("save-model", {})["launch_line"].split()
