
// The timeline's selection and tooltip, and its pointer and keyboard input.

const MIN_SLICE_VIEW_NS = 1000, MAX_CLICK_DISTANCE = 3, PAN_STEP = 80;

function findSliceAt({ offsetX: x, offsetY: y }) {
  const track = rows[Math.floor((y + byId("scroller").scrollTop) / ROW_HEIGHT)];
  if (!track || "heading" in track || x < LABEL_WIDTH) return null;
  // The mark of a failed call covers its neighbours.
  const failure = track.failures[findFailureAfter(track, xToTime(x - 2))], next = findSliceAfter(track, xToTime(x));
  const i = [failure, next - 1, next].find(i => i >= 0 && i < track.length && timeToX(track.start[i]) - 2 <= x && x <= timeToX(track.end[i]) + 2);
  return i === undefined ? null : [track, i];
}

// Returns the lines that describe a slice.
function describeSlice([track, i]) {
  const name = names[track.label[i]], busyTime = formatDuration(track.busyBefore[i + 1] - track.busyBefore[i]);
  const lines = [
    track.count[i] > 1 ? `${track.count[i]} \u00d7 ${name.text}` : `${name.text} (${name.style})`,
    `${name.style === "unfinished" ? `${busyTime} until the last record` : busyTime}, at ${formatTimestamp(track.start[i], (to - from) / width)}`,
  ];
  const call = findEnqueuingCall([track, i]);
  if (call) {
    const [caller, index] = call, thread = orderedTracks.findLast(other => other.row <= caller.row && other.name).name;
    const delay = track.start[i] - track.enqueued[i];
    const callName = caller.count[index] > 1 ? `one of ${caller.count[index]} merged calls` : names[caller.label[index]].text;
    lines.push(`enqueued by ${callName} on ${thread}${delay ? `, ${formatDuration(delay)} after its call began` : ""}`);
  }
  return lines;
}

function describeTarget(event) {
  if (event.target.id === "plot") {
    const next = findMemoryStepAfter(xToTime(event.offsetX));
    return event.offsetX >= LABEL_WIDTH && `${formatBytes(next ? memory[4 * next - 1] : 0)} in use`;
  }
  const slice = event.target.id === "lanes" && findSliceAt(event);
  return slice && describeSlice(slice).join("\n");
}

function selectSlice(slice) {
  selectedSlice = slice;
  byId("selection").value = slice ? describeSlice(slice).join("; ") : "Nothing is selected.";
  byId("show-selection").disabled = !slice;
  byId("show-call").disabled = !slice || !findEnqueuingCall(slice);
  redraw();
}

// Scrolls to a slice's track. Zooms to the slice if `shouldZoom`, and otherwise pans only if it is out of view.
function showSlice([track, i], shouldZoom) {
  const scroller = byId("scroller"), [start, end] = [track.start[i], track.end[i]];
  scroller.scrollTop = Math.min(track.row * ROW_HEIGHT, Math.max(scroller.scrollTop, (track.row + 1) * ROW_HEIGHT - scroller.clientHeight));
  const length = shouldZoom ? Math.max(MIN_SLICE_VIEW_NS, 3 * (end - start)) : to - from;
  if (shouldZoom || end < from || start > to) setView(start - length / 3, start + length * 2 / 3);
  redraw();
}

function selectAndShowSlice(slice, shouldZoom = false) {
  if (!slice) return;
  showSlice(slice, shouldZoom);
  selectSlice(slice);
}

function showSelectedCall() {
  const call = selectedSlice && findEnqueuingCall(selectedSlice);
  if (call) showSlice(call, true);
}

// Selects the slice that starts at `time` on the track with index `track`, or without `track` the call that does.
function jumpToTarget({ time, track }) {
  const slice = findCall(time, track === null ? undefined : [tracks[track]]);
  if (slice) showSlice(slice, true); else setView(time - MIN_SLICE_VIEW_NS, time + MIN_SLICE_VIEW_NS);
  selectSlice(slice ?? null);
  byId("timeline").scrollIntoView({ block: "nearest" });
  byId("lanes").focus({ preventScroll: true });
}

function selectAdjacentSlice(step) {
  const [track, i] = selectedSlice;
  if (i + step >= 0 && i + step < track.length) selectAndShowSlice([track, i + step]);
}

// Selects the nearest slice on the next track in the direction `step`, or on the first track if nothing is selected.
function selectOnAdjacentTrack(step) {
  const track = orderedTracks[selectedSlice ? orderedTracks.indexOf(selectedSlice[0]) + step : 0];
  if (!track) return;
  const time = selectedSlice ? Math.max(from, selectedSlice[0].start[selectedSlice[1]]) : from, next = findSliceAfter(track, time);
  const isPreviousNearer = next === track.length || (next > 0 && time - track.end[next - 1] < track.start[next] - time);
  selectAndShowSlice([track, isPreviousNearer ? next - 1 : next]);
}

// Selects the earliest failed call after the selection, and wraps around.
function selectNextFailure() {
  const findFirstAfter = time => tracks
    .map(track => [track, track.failures[findFailureAfter(track, time)]])
    .filter(([, i]) => i !== undefined)
    .sort(([a, i], [b, j]) => a.start[i] - b.start[j])[0];
  selectAndShowSlice((selectedSlice && findFirstAfter(selectedSlice[0].start[selectedSlice[1]])) ?? findFirstAfter(-1));
}

for (const canvas of document.querySelectorAll("canvas")) {
  let dragX = null, dragDistance = 0;
  canvas.addEventListener("wheel", event => {
    // Over the names, the wheel scrolls as usual.
    if (event.offsetX < LABEL_WIDTH) return;
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX);
    else zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.08 : 0.003)), xToTime(event.offsetX));
  }, { passive: false });
  canvas.onpointerdown = event => { [dragX, dragDistance] = [event.clientX, 0]; canvas.setPointerCapture(event.pointerId); };
  canvas.onpointerup = canvas.onlostpointercapture = () => { dragX = null; };
  canvas.onpointermove = event => {
    if (dragX !== null) {
      dragDistance += Math.abs(dragX - event.clientX);
      pan(dragX - event.clientX);
      dragX = event.clientX;
    }
    const text = dragX === null && describeTarget(event), tooltip = Object.assign(byId("tooltip"), { textContent: text || "", hidden: !text });
    Object.assign(tooltip.style, { left: `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20)}px`, top: `${event.clientY + 16}px` });
  };
  canvas.onpointerleave = () => { byId("tooltip").hidden = true; };
  canvas.ondblclick = event => zoom(0.25, xToTime(event.offsetX));
  // A drag also ends in a click, which must keep the selection.
  if (canvas.id === "lanes") canvas.onclick = event => dragDistance <= MAX_CLICK_DISTANCE && selectSlice(findSliceAt(event));
}

byId("show-selection").onclick = () => selectAndShowSlice(selectedSlice, true);
byId("show-call").onclick = showSelectedCall;
byId("lanes").onkeydown = event => {
  const move = step => selectedSlice && !event.shiftKey ? selectAdjacentSlice(step) : pan(step * PAN_STEP);
  const action = {
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    arrowleft: () => move(-1),
    arrowright: () => move(1),
    arrowup: () => selectOnAdjacentTrack(-1),
    arrowdown: () => selectOnAdjacentTrack(1),
    enter: showSelectedCall,
    z: () => selectAndShowSlice(selectedSlice, true),
    f: selectNextFailure,
    escape: () => selectSlice(null),
  }[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-device").onclick = () => setView(...deviceRange);
byId("zoom-all").onclick = () => setView(fullRange[0], Infinity);
byId("scroller").onscroll = onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
onscroll = () => { byId("tooltip").hidden = true; };
draw();
// This also redraws: the tracks' scroll bar, if they have one, appears only now.
selectSlice(null);
