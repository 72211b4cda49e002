
// The timeline and the memory plot. A frame costs a search for each pixel, not a step for each slice.

const LABEL_WIDTH = 170, ROW_HEIGHT = 22, AXIS_HEIGHT = 20, PLOT_HEIGHT = 72, MIN_VIEW_NS = 100, MAX_ARROW_COUNT = 30;
// The share of the time range by which unfinished calls and commands extend past the last record.
const OVERHANG_SHARE = 0.2;
const layout = readEmbeddedJson("tracks"), memory = readEmbeddedJson("memory");
const getThemeColor = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

const PALETTES = {
  kernel: ["#3b6fd4", "#2a9d8f", "#8e5bd0", "#4c9a3f", "#c2559c", "#2596be", "#7b7f24", "#5a5fd8"],
  transfer: ["#d9822b", "#b9652a", "#bf8f15"],
  call: ["#74839b", "#62728c", "#8490a3"],
  region: ["#4f8581", "#7d76a8"],
  command: ["#8a8175"],
  failed: ["#d23f3a"],
  unfinished: ["#9c2f5a"],
};
const paletteIndices = {};
function createName([text, style]) {
  paletteIndices[style] = (paletteIndices[style] ?? -1) + 1;
  return { text, style, color: PALETTES[style][paletteIndices[style] % PALETTES[style].length] };
}
const names = [["mixed", "call"], ["mixed, with failed calls", "failed"], ...layout.names].map(createName);

// Decodes the numbers that `timeline_data.rs` writes. `busyBefore[i]` is the busy time of all earlier slices.
function decodeTrack(numbers, description) {
  const capacity = Math.floor(numbers.length / 3) + 1, doubles = () => new Float64Array(capacity), ints = () => new Int32Array(capacity);
  const track = { ...description, failures: [], start: doubles(), end: doubles(), busyBefore: doubles(), enqueued: doubles(), label: ints(), count: ints(), caller: ints() };
  let i = 0;
  for (let at = 0, time = 0; at < numbers.length; i++) {
    track.start[i] = time += numbers[at++];
    const length = numbers[at++], code = numbers[at++];
    track.end[i] = time + length;
    track.label[i] = code >> 2;
    if (names[code >> 2].style === "failed") track.failures.push(i);
    track.count[i] = code & 1 ? numbers[at++] : 1;
    track.busyBefore[i + 1] = track.busyBefore[i] + (code & 1 ? numbers[at++] : length);
    track.caller[i] = code & 2 ? numbers[at++] : -1;
    if (code & 2) track.enqueued[i] = time - numbers[at++];
  }
  return Object.assign(track, { length: i });
}

const tracks = readEmbeddedJson("slices").map((numbers, index) => decodeTrack(numbers, layout.tracks[index]));
const orderedTracks = layout.order.map(index => tracks[index]);
const findSliceAfter = (track, time, low) => binarySearch(track.length, i => track.start[i] > time, low);

// Returns the call that starts at `time`, or else a call or a merged block that contains it. A slice is `[track, index]`.
function findCall(time, candidates = tracks.filter(track => track.hasCalls)) {
  const slices = candidates.map(track => [track, findSliceAfter(track, time) - 1]);
  return slices.find(([track, i]) => track.start[i] === time) ?? slices.find(([track, i]) => track.end[i] >= time);
}

// Commands that were not seen to finish have no device times. Each group gets a track, from its first call on.
for (const { process, queue, name, start, end } of layout.unfinished) {
  const label = names.push(createName([name, "unfinished"])) - 1;
  const track = decodeTrack([start, end - start, label * 4], { process, name: `queue#${queue} unfinished`, isQueue: true });
  const call = findCall(start, tracks.filter(other => other.hasCalls && other.process === process));
  if (call) [track.caller[0], track.enqueued[0]] = [tracks.indexOf(call[0]), start];
  orderedTracks.splice(orderedTracks.findLastIndex(other => other.process === process) + 1 || orderedTracks.length, 0, track);
  tracks.push(track);
}

const overhang = (layout.to - layout.from) * OVERHANG_SHARE;
let lastTime = Math.max(layout.to, layout.from + MIN_VIEW_NS, ...layout.ends.map(({ time }) => time + overhang));
for (const track of tracks) {
  const last = track.length - 1;
  if (names[track.label[last]].style === "unfinished" && track.end[last] <= layout.to) lastTime = Math.max(lastTime, track.end[last] += overhang);
}

const hasSeveralProcesses = tracks.some(track => track.process !== tracks[0].process);
const rows = [];
for (const [index, track] of orderedTracks.entries()) {
  if (hasSeveralProcesses && rows.at(-1)?.process !== track.process) rows.push({ heading: `Process ${track.process}` });
  // Vertical space for the arrows.
  if (track.isQueue && rows.at(-1)?.isQueue === false) rows.push({ heading: "" });
  track.row = rows.push(track) - 1;
  const end = orderedTracks[index + 1]?.process !== track.process && layout.ends.find(({ process }) => process === track.process);
  if (end) rows.push({ heading: "", end, firstRow: rows.findIndex(row => row.process === track.process) });
}

const lastEnd = (latest, track) => Math.max(latest, track.end[track.length - 1]);
const fullRange = [layout.from, lastTime];
const queues = tracks.filter(track => track.isQueue);
const deviceRange = queues.length ? [Math.min(...queues.map(track => track.start[0])), queues.reduce(lastEnd, 0)] : fullRange;
let [from, to] = fullRange, width = 0, selectedSlice = null, isDrawPending = false;
const timeToX = time => LABEL_WIDTH + (time - from) / (to - from) * (width - LABEL_WIDTH);
const xToTime = x => from + (x - LABEL_WIDTH) / (width - LABEL_WIDTH) * (to - from);
const trackToY = track => track.row * ROW_HEIGHT - byId("scroller").scrollTop;

// Returns the first index below `length` for which `isPast` is true.
function binarySearch(length, isPast, low = 0) {
  for (let high = length; low < high;) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle; else low = middle + 1;
  }
  return low;
}
const findFailureAfter = (track, time, low) => binarySearch(track.failures.length, i => track.start[track.failures[i]] > time, low);
const findEnqueuingCall = ([track, i]) => track.caller[i] >= 0 ? findCall(track.enqueued[i], [tracks[track.caller[i]]]) : undefined;
const findMemoryStepAfter = time => binarySearch(memory.length / 4, i => memory[4 * i] > time);

function formatScaled(value, step, units) {
  let unit = 0;
  while (value >= step && unit + 1 < units.length) { value /= step; unit++; }
  return `${unit && value < 1000 ? value.toPrecision(3) : Math.round(value)} ${units[unit]}`;
}
const TIME_UNITS = ["ns", "\u00b5s", "ms", "s"];
const formatDuration = nanos => formatScaled(nanos, 1000, TIME_UNITS);
const formatBytes = bytes => formatScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

// Uses enough digits to distinguish times that are `step` apart.
function formatTimestamp(nanos, step) {
  const unit = Math.min(3, Math.floor(Math.log10(to) / 3)), scale = 1000 ** unit;
  return `${(nanos / scale).toFixed(Math.max(0, -Math.floor(Math.log10(step / scale) + 1e-9)))} ${TIME_UNITS[unit]}`;
}

function computeTicks() {
  const minStep = (to - from) * 110 / (width - LABEL_WIDTH), power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= minStep), times = [];
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) times.push(tick * step);
  return { step, times };
}

// Clears a canvas, and draws the grid on it.
function prepareCanvas(id, height) {
  const canvas = byId(id), context = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle", fillStyle: getThemeColor("border") });
  for (const time of computeTicks().times) context.fillRect(Math.round(timeToX(time)), 0, 1, height);
  return context;
}

function drawText(context, text, x, y, maxWidth, color) {
  const fullWidth = context.measureText(text).width;
  context.fillStyle = color;
  context.fillText(fullWidth <= maxWidth ? text : `${text.slice(0, Math.max(0, Math.floor(text.length * maxWidth / fullWidth) - 2))}\u2026`, x, y);
}

function drawTrack(context, track) {
  const y = trackToY(track) + 2, pixel = (to - from) / (width - LABEL_WIDTH);
  for (let i = Math.max(0, findSliceAfter(track, from) - 1); i < track.length && track.start[i] <= to;) {
    if (track.end[i] < from) { i++; continue; }
    const left = Math.max(LABEL_WIDTH, timeToX(track.start[i])), right = Math.min(width, timeToX(track.end[i])), name = names[track.label[i]];
    context.fillStyle = name.color;
    if (right - left >= 1.5) {
      context.fillRect(left, y, right - left - (right - left > 4 ? 0.5 : 0), ROW_HEIGHT - 4);
      if (right - left > 30) drawText(context, name.style === "unfinished" ? `${name.text} (unfinished)` : name.text, left + 4, y + ROW_HEIGHT / 2 - 1.5, right - left - 6, "#fff");
      i++;
      continue;
    }
    // All that starts in this pixel is one line, as dark as the pixel is busy. The last may be long.
    let next = findSliceAfter(track, xToTime(Math.floor(left) + 1), i + 1);
    if (next - 1 > i && track.end[next - 1] - track.start[next - 1] >= 1.5 * pixel) next--;
    context.globalAlpha = Math.min(1, 0.4 + (track.busyBefore[next] - track.busyBefore[i]) / pixel);
    context.fillRect(Math.floor(left), y, 1, ROW_HEIGHT - 4);
    context.globalAlpha = 1;
    i = next;
  }
}

// Marks the start of each failed call, however short the call is.
function drawFailures(context, track, y, height) {
  context.fillStyle = PALETTES.failed[0];
  for (let i = findFailureAfter(track, from - 1); i < track.failures.length && track.start[track.failures[i]] <= to;) {
    const x = Math.min(width - 2, Math.floor(timeToX(track.start[track.failures[i]])));
    context.fillRect(x - 1, y, 3, height);
    i = findFailureAfter(track, xToTime(x + 2), i + 1);
  }
}

// Draws a line through the tracks of a process at its last record, with a caption in the row `index`.
function drawProcessEnd(context, { end, firstRow }, index) {
  if (end.time < from || end.time > to) return;
  const x = Math.floor(timeToX(end.time)), top = trackToY({ row: firstRow }), bottom = trackToY({ row: index + 1 });
  const textWidth = context.measureText(end.text).width;
  drawText(context, end.text, x - textWidth - 6 > LABEL_WIDTH ? x - textWidth - 6 : x + 6, bottom - ROW_HEIGHT / 2, width, getThemeColor("text"));
  context.fillRect(x, top, 1, bottom - top);
}

function drawOutline(context, [track, i]) {
  const left = Math.max(0, timeToX(track.start[i])), right = Math.min(width + 4, timeToX(track.end[i]));
  if (left <= right) context.strokeRect(left - 1, trackToY(track) + 1, right - left + 2, ROW_HEIGHT - 2);
}

function drawArrow(context, [track, i], color) {
  const caller = tracks[track.caller[i]], clampX = x => Math.max(-1e5, Math.min(1e5, x));
  const [x0, y0, x1, y1] = [clampX(timeToX(track.enqueued[i])), trackToY(caller) + ROW_HEIGHT - 2, clampX(timeToX(track.start[i])), trackToY(track) + 2];
  context.strokeStyle = context.fillStyle = color;
  context.stroke(new Path2D(`M${x0} ${y0} C${x0} ${y1} ${x1} ${y0} ${x1} ${y1}`));
  context.fill(new Path2D(`M${x1} ${y1 + 2} l-3 -5 h6 z`));
}

function drawLanes() {
  const total = rows.length * ROW_HEIGHT, height = Math.max(1, Math.min(total, Math.floor(innerHeight * 0.55)));
  byId("lanes").style.marginBottom = `${Math.max(0, total - height)}px`;
  const context = prepareCanvas("lanes", height), top = byId("scroller").scrollTop;
  const arrows = [];
  rows.forEach((row, index) => {
    const middle = (index + 0.5) * ROW_HEIGHT - top;
    if (middle < -ROW_HEIGHT || middle > height + ROW_HEIGHT) return;
    if ("heading" in row) return drawText(context, row.heading, 0, middle, width, getThemeColor("accent"));
    drawText(context, row.name, 0, middle, LABEL_WIDTH - 8, getThemeColor("text"));
    drawTrack(context, row);
    drawFailures(context, row, trackToY(row), ROW_HEIGHT);
    for (let i = findSliceAfter(row, from - 1); row.isQueue && i < row.length && row.start[i] <= to && arrows.length <= MAX_ARROW_COUNT; i++) {
      if (row.caller[i] >= 0) arrows.push([row, i]);
    }
  });
  context.clip(new Path2D(`M${LABEL_WIDTH} 0 H${width} V${height} H${LABEL_WIDTH} z`));
  rows.forEach((row, index) => "firstRow" in row && drawProcessEnd(context, row, index));
  context.globalAlpha = 0.35;
  if (arrows.length <= MAX_ARROW_COUNT) arrows.forEach(arrow => drawArrow(context, arrow, getThemeColor("text")));
  if (!selectedSlice) return;
  Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: getThemeColor("text") });
  drawOutline(context, selectedSlice);
  const call = findEnqueuingCall(selectedSlice);
  if (!call) return;
  drawOutline(context, call);
  drawArrow(context, selectedSlice, getThemeColor("text"));
}

let peak = 0;
for (let i = 2; i < memory.length; i += 4) peak = Math.max(peak, memory[i]);

function drawMemory() {
  const context = prepareCanvas("plot", PLOT_HEIGHT), bytesToHeight = bytes => bytes / (peak || 1) * (PLOT_HEIGHT - 10);
  drawText(context, "Device memory", 0, 18, LABEL_WIDTH, getThemeColor("text"));
  drawText(context, `peak ${formatBytes(peak)}`, 0, 34, LABEL_WIDTH, getThemeColor("muted"));
  const [fill, line] = [getThemeColor("bar"), getThemeColor("accent")];
  let next = findMemoryStepAfter(from), level = next ? memory[4 * next - 1] : 0;
  for (let x = LABEL_WIDTH; x < width; x++) {
    let low = level, high = level;
    for (const end = xToTime(x + 1); 4 * next < memory.length && memory[4 * next] <= end; next++) {
      [low, high, level] = [Math.min(low, memory[4 * next + 1]), Math.max(high, memory[4 * next + 2]), memory[4 * next + 3]];
    }
    context.fillStyle = fill;
    context.fillRect(x, PLOT_HEIGHT - bytesToHeight(low), 1, bytesToHeight(low));
    context.fillStyle = line;
    context.fillRect(x, PLOT_HEIGHT - bytesToHeight(high) - 1, 1, bytesToHeight(high) - bytesToHeight(low) + 1);
  }
}

function draw() {
  isDrawPending = false;
  width = Math.max(LABEL_WIDTH + 50, byId("scroller").clientWidth);
  const context = prepareCanvas("axis", AXIS_HEIGHT), { step, times } = computeTicks();
  for (const time of times) drawText(context, formatTimestamp(time, step), timeToX(time) + 4, AXIS_HEIGHT / 2, 200, getThemeColor("muted"));
  // The axis also marks the failures of tracks that are scrolled out of view.
  for (const track of tracks) drawFailures(context, track, AXIS_HEIGHT - 4, 4);
  drawLanes();
  drawMemory();
  byId("view").value = `Showing ${formatDuration(to - from)}.`;
}

function redraw() {
  // Another slice may now be under the pointer.
  byId("tooltip").hidden = true;
  if (!isDrawPending) requestAnimationFrame(draw);
  isDrawPending = true;
}

function setView(start, end) {
  const last = Math.max(fullRange[1], deviceRange[1]), length = Math.min(last - fullRange[0], Math.max(MIN_VIEW_NS, end - start));
  from = Math.max(fullRange[0], Math.min(start, last - length));
  to = from + length;
  redraw();
}

function zoom(factor, center = (from + to) / 2) {
  factor = Math.max(factor, MIN_VIEW_NS / (to - from));
  setView(center - (center - from) * factor, center + (to - center) * factor);
}
const pan = pixels => setView(xToTime(LABEL_WIDTH + pixels), xToTime(width + pixels));
