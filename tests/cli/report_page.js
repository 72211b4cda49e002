// The body of a function that operates the page of `report_page.rs`, and returns what it observes.
const result = {}, lanes = byId("lanes");
const getSelectionText = () => byId("selection").value;
const findSection = title => [...document.querySelectorAll("section")].find(section => section.querySelector("h2").textContent.startsWith(title));
const isInView = time => from <= time && time <= to && to - from < 1e6;
function dispatchPointer(type, x, track) {
  const box = lanes.getBoundingClientRect();
  lanes.dispatchEvent(new PointerEvent(type, { pointerId: 1, clientX: box.left + x, clientY: box.top + trackToY(track) + ROW_HEIGHT / 2 }));
}
function dragPointer(startX, endX, track) {
  dispatchPointer("pointerdown", startX, track);
  for (const type of ["pointermove", "pointerup", "click"]) dispatchPointer(type, endX, track);
  return getSelectionText();
}
function pressKey(key) {
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key }));
  return getSelectionText().split(";")[0];
}
// The browser turns Enter on a focused button into a click, but not for a synthetic key event.
function activateButton(button) {
  button.focus();
  document.activeElement.click();
}
const [thread, queue, unfinished] = orderedTracks, failureTime = 950007700;

const drawnText = [], fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, ...position) { drawnText.push(text); fillText.call(this, text, ...position); };
draw();
result.drawnText = drawnText.join("\n");
result.unfinishedCommands = dragPointer(width - 60, width - 60, unfinished);
result.unfinishedCall = dragPointer(width - 60, width - 60, thread);
selectSlice(null);

result.failureMarks = [1e10, 1e5, 1e3].map(length => {
  setView(failureTime - length / 2, failureTime + length / 2);
  draw();
  const [x, y] = [timeToX(failureTime), trackToY(thread) + 4].map(value => Math.floor(value * devicePixelRatio));
  // Chromium warns of repeated reads from one canvas.
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(lanes, -x, -y);
  return copy.getImageData(0, 0, 1, 1).data.join() === "210,63,58,255";
});

result.firstSection = document.querySelector("section h2").textContent;
findSection("Findings").querySelector("tbody tr").click();
result.findingRow = getSelectionText();
findSection("Errors").querySelector("tbody tr").click();
result.errorRow = getSelectionText();
result.areRowTargetsInView = [isInView(failureTime)];
activateButton(findSection("Kernels").querySelector("tbody .link"));
result.kernelRow = getSelectionText();
result.areRowTargetsInView.push(isInView(queue.start[1]));

selectSlice(null);
const commandX = timeToX(queue.start[1] + 2500), viewStart = from;
result.clickedCommand = dragPointer(commandX, commandX, queue);
result.drag = { keepsSelection: dragPointer(commandX, commandX + 400, thread) === result.clickedCommand, hasPanned: from < viewStart };
result.isCallInView = [isInView(930e6)];
activateButton(byId("show-call"));
result.isCallInView.push(isInView(930e6));

byId("zoom-all").click();
lanes.focus();
pressKey("Escape");
result.keyboardSelections = ["ArrowDown", "ArrowRight", "ArrowDown", "ArrowRight"].map(pressKey);
pressKey("Enter");
result.isCallInViewAfterEnter = isInView(930e6);
result.keyboardSelections.push(...["f", "Escape"].map(pressKey));

const hostTime = findSection("Host time"), countButton = hostTime.querySelectorAll("th button")[1];
result.sorting = [0, 1].map(() => {
  activateButton(countButton);
  const style = getComputedStyle(countButton, "::after"), rowNames = [...hostTime.querySelectorAll("td:first-child")].map(cell => cell.textContent);
  const arrow = style.content.match(/[\u25b4\u25be]/)?.[0];
  return [countButton.parentElement.ariaSort, arrow, rowNames.find(name => name === "clFlush" || name === "clFinish")];
});

const toggle = findSection("Leaks").querySelector(".toggle"), row = toggle.closest("tr");
const measureCells = () => JSON.stringify([...row.cells].map(cell => cell.getBoundingClientRect()));
row.nextSibling.querySelector("div").textContent = "a/long/path/".repeat(40);
toggle.focus();
const cellsBefore = measureCells();
activateButton(toggle);
result.details = { isFocused: document.activeElement === toggle, isOpen: toggle.ariaExpanded === "true" && row.nextSibling.offsetHeight > 0, hasMoved: measureCells() !== cellsBefore };

byId("zoom-all").click();
dispatchPointer("pointermove", timeToX(450e6), thread);
result.isTooltipShown = [!byId("tooltip").hidden];
lanes.focus();
pressKey("+");
result.isTooltipShown.push(!byId("tooltip").hidden);
return result;
