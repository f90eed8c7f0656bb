"""The survey's Map tab: placing positions, the map between them, and locating a recording."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from roomest.analysis.options import AnalysisOptions
from roomest.formats.display import escape_control_characters
from roomest.gui.map import tasks
from roomest.gui.map.canvas import SOURCE_NAME, FloorCanvas
from roomest.gui.map.floor_editor import FloorEditor
from roomest.gui.survey.document import SurveyDocument
from roomest.gui.widgets import dialogs
from roomest.gui.widgets.basic import (
    ElidedLabel,
    create_button,
    create_card,
    create_column,
    create_label,
    create_row,
    format_tooltip,
)
from roomest.gui.workers.pool import Job, TaskPool
from roomest.gui.workers.process import TaskFailure
from roomest.parameters import BANDS, BROADBAND, format_band
from roomest.survey import Point, Position
from roomest.survey.map.measurements import KNOWN_PARAMETERS, MIN_POSITION_COUNT
from roomest.survey.model import STAGES, Stage
from roomest.survey.presentation.sentences import describe_map
from roomest.text import format_estimate

_PARAMETERS = ("c50", "c80", "edt", "rt60", "d50", "ts", "sti", "drr_db")
_DEBOUNCE_MS = 150  # between the last change, such as a drag, and the next fit


def _create_combo_box(name: str, titles: Mapping[str, str]) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    for key, title in titles.items():
        box.addItem(title, key)
    return box


class MapView(QWidget):
    """`get_options` returns the analysis options for a recording that is located."""

    position_selected = Signal(str)
    error_occurred = Signal(str)

    def __init__(
        self,
        document: SurveyDocument,
        workers: TaskPool,
        get_options: Callable[[], AnalysisOptions] = AnalysisOptions,
    ) -> None:
        super().__init__()
        self._document, self._workers, self._get_options = document, workers, get_options
        self._map_job: Job | None = None
        self._location_job: Job | None = None
        self._fitted_inputs: object = None
        self._map: tasks.RenderedMap | None = None
        self._map_text = ""
        self._location: tasks.RenderedLocation | None = None
        self.canvas, self.floor_editor = FloorCanvas(), FloorEditor(document, workers)
        labels = {key: KNOWN_PARAMETERS[key].label for key in _PARAMETERS}
        self.parameter_box = _create_combo_box("Parameter", labels)
        self.band_box = _create_combo_box("Band", {band: format_band(band) for band in BANDS})
        self.band_box.setCurrentIndex(BANDS.index("mid"))
        self.stage_box = _create_combo_box("Stage", {s: f"{s.title()} treatment" for s in STAGES})
        self.layer_box = _create_combo_box(
            "Show", {"values": "Values", "uncertainty": "Uncertainty"}
        )
        self.source_button = QPushButton("Place source")
        self.source_button.setCheckable(True)
        self.locate_button = create_button("", self._toggle_location)
        self.locate_button.setToolTip(
            format_tooltip("Show where in this room another recording was made")
        )
        self.hint_label, self.summary_label = ElidedLabel("muted"), create_label(wrap=True)
        self.summary_label.setMinimumHeight(2 * self.fontMetrics().height())
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        boxes = (self.parameter_box, self.band_box, self.stage_box, self.layer_box)
        layout = create_column(
            create_row(self.floor_editor, self.source_button, None),
            create_row(create_label("Map"), *boxes, None, self.locate_button),
            self.canvas,
            self.hint_label,
            self.summary_label,
        )
        layout.setStretch(2, 1)
        self.setLayout(create_column(create_card(layout)))
        self._connect_signals()
        self._update_layer()
        self._update_view()

    def get_parameter_and_band(self) -> tuple[str, str]:
        return self.parameter_box.currentData(), self.band_box.currentData()

    def select_marker(self, name: str | None) -> None:
        self.canvas.selected_name = name
        self.canvas.update()
        self._update_hint()

    def locate_file(self, path: Path) -> None:
        """Find in the background where a recording was made, and show its region on the floor."""
        self._clear_location()
        document = self._document
        directory = document.path.parent if document.path else None
        options = replace(self._get_options(), start_s=None, end_s=None)
        task = partial(
            tasks.locate_file, document.survey, path, self._get_stage(), directory, options
        )
        self._location_job = self._workers.submit(task, self._set_location, high_priority=True)
        self._update_layer()

    def showEvent(self, event: QShowEvent) -> None:
        self._update_view()

    def _connect_signals(self) -> None:
        self._debounce_timer.timeout.connect(self._fit_map)
        self._document.replaced.connect(self._reset_view)
        self._document.changed.connect(self._update_view)
        for box in (self.parameter_box, self.band_box, self.stage_box):
            box.currentIndexChanged.connect(self._update_view)
        self.layer_box.currentIndexChanged.connect(self._clear_location)
        self.floor_editor.error_occurred.connect(self.error_occurred)
        for button in (self.source_button, self.floor_editor.scale_button):
            button.toggled.connect(self._switch_tool)
        self.canvas.marker_moved.connect(self._move_marker)
        self.canvas.marker_selected.connect(self._select_position)
        self.canvas.clicked.connect(self._handle_click)
        self.canvas.double_clicked.connect(self._add_position)
        self.canvas.hovered.connect(self._update_hint)

    def _get_stage(self) -> Stage:
        return self.stage_box.currentData() if self._document.survey.stage == "after" else "before"

    def _count_mappable_positions(self) -> int:
        positions, stage = self._document.survey.positions, self._get_stage()
        return sum(bool(position.point and position.get_result(stage)) for position in positions)

    def _reset_view(self) -> None:
        self._map = self._fitted_inputs = None
        self._clear_location()
        self._select_latest_stage()

    def _select_latest_stage(self) -> None:
        self.stage_box.setCurrentIndex(STAGES.index(self._document.survey.stage))

    def _update_view(self) -> None:
        """Show the current survey, and schedule a fit if the map's inputs have changed."""
        survey, (parameter, band) = self._document.survey, self.get_parameter_and_band()
        if survey.stage == "after" and self.stage_box.isHidden():
            self.stage_box.show()
            self._select_latest_stage()
        self.stage_box.setVisible(survey.stage == "after")
        self.band_box.setEnabled(KNOWN_PARAMETERS[parameter] not in BROADBAND)
        self.locate_button.setEnabled(self._count_mappable_positions() >= MIN_POSITION_COUNT)
        self.canvas.set_survey(survey)
        self._update_hint()
        inputs = (survey.positions, survey.floor, survey.source, parameter, band, self._get_stage())
        if self.isVisible() and inputs != self._fitted_inputs:
            self._fitted_inputs = inputs
            self._clear_location()
            if self._map_job:
                self._map_job.cancelled = True
            self._debounce_timer.start()

    def _fit_map(self) -> None:
        # The worker would report too few positions too, but it would have to start first.
        if (position_count := self._count_mappable_positions()) < MIN_POSITION_COUNT:
            message = (
                f"A map needs {MIN_POSITION_COUNT} placed positions with recordings, and there "
                f"{'is' if position_count == 1 else 'are'} {position_count}."
            )
            self._set_map(TaskFailure(message))
            return
        self._map_text = "Mapping…"
        self._update_layer()
        arguments = (self._document.survey, *self.get_parameter_and_band(), self._get_stage())
        task = partial(tasks.fit_map, *arguments)
        self._map_job = self._workers.submit(task, self._set_map, high_priority=True)

    def _set_map(self, outcome: tasks.RenderedMap | TaskFailure) -> None:
        if isinstance(outcome, TaskFailure):
            self._map, self._map_text = None, outcome.message[:1].upper() + outcome.message[1:]
        else:
            self._map, self._map_text = outcome, " ".join(describe_map(outcome.room_map))
        self._update_layer()

    def _toggle_location(self) -> None:
        if self._location or self._location_job:
            self._clear_location()
        elif path := dialogs.select_input_file(
            self, "Locate a recording", dialogs.RECORDING_FILTER
        ):
            self.locate_file(path)

    def _set_location(self, outcome: tasks.RenderedLocation | TaskFailure) -> None:
        self._location_job = None
        if isinstance(outcome, TaskFailure):
            self.error_occurred.emit(outcome.message)
        else:
            self._location = outcome
        self._update_layer()

    def _clear_location(self) -> None:
        if self._location_job:
            self._location_job.cancelled = True
        self._location = self._location_job = None
        self._update_layer()

    def _update_layer(self) -> None:
        """Show the location if there is one, and else the map."""
        canvas, location = self.canvas, self._location
        canvas.location = location.point if location else None
        canvas.suggestion = self._map.suggestion if self._map and not location else None
        if location:
            canvas.layer, text = location.layer, escape_control_characters(location.description)
        else:
            canvas.layer = getattr(self._map, self.layer_box.currentData(), None)
            text = "Locating…" if self._location_job else self._map_text
        self.summary_label.setText(text)
        is_locating = bool(location or self._location_job)
        self.locate_button.setText("Back to the map" if is_locating else "Locate recording…")
        canvas.update()

    def _find_name_without_coordinates(self) -> str | None:
        """Return the position that the next click places: the selected one, or else the first."""
        names = [p.name for p in self._document.survey.positions if p.point is None]
        selected = self.canvas.selected_name
        return selected if selected in names else next(iter(names), None)

    def _update_hint(self, pointer: Point | None = None) -> None:
        room_map = self._map.room_map if self._map and not self._location else None
        if self.floor_editor.scale_button.isChecked():
            hint = "To set the scale, click both ends of something whose length you know."
        elif not self.canvas.has_floor():
            hint = "Give the floor's width and depth, or choose a picture of its plan."
        elif self.source_button.isChecked():
            hint = "Click where the talker or loudspeaker was."
        elif name := self._find_name_without_coordinates():
            hint = f"Click where “{escape_control_characters(name)}” was recorded."
        elif pointer and room_map and not room_map.is_far(pointer):
            hint = format_estimate(room_map.parameter, room_map.at(pointer))
        else:
            hint = "Drag a marker to move it. Double-click to add a position."
        coordinates = f"  ·  {pointer.x_m:z.1f}, {pointer.y_m:z.1f} m" if pointer else ""
        self.hint_label.setText(hint + coordinates)

    def _switch_tool(self, is_checked: bool) -> None:
        for button in (self.source_button, self.floor_editor.scale_button):
            if is_checked and button is not self.sender():
                button.setChecked(False)
        self.canvas.ruler = []
        self.canvas.update()
        self._update_hint()

    def _select_position(self, name: str) -> None:
        self.position_selected.emit(name)
        self.select_marker(name)

    def _handle_click(self, point: Point) -> None:
        if self.floor_editor.scale_button.isChecked():
            self.canvas.ruler.append(point)
            self.canvas.update()
            if len(self.canvas.ruler) == 2:
                self.floor_editor.prompt_distance(*self.canvas.ruler)
        elif self.source_button.isChecked():
            self._move_marker(SOURCE_NAME, point)
            self.source_button.setChecked(False)
        elif name := self._find_name_without_coordinates():
            self._move_marker(name, point)
            self._select_position(name)

    def _move_marker(self, name: str, point: Point) -> None:
        survey = self._document.survey
        if position := survey.get_position(name):
            survey = survey.with_position(replace(position, point=point))
        else:
            survey = replace(survey, source=point)
        self._document.edit(survey, gesture=("move", name))

    def _add_position(self, point: Point) -> None:
        if self.floor_editor.scale_button.isChecked():
            return
        survey = self._document.survey
        names = (f"Position {number}" for number in count(len(survey.positions) + 1))
        name = next(name for name in names if not survey.get_position(name))
        self._document.edit(survey.with_position(Position(name, point)))
        self._select_position(name)
