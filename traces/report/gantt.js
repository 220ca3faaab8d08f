"use strict";
const trace = JSON.parse(document.getElementById("data").textContent);
const canvas = document.getElementById("gantt");
const pen = canvas.getContext("2d");
const lanes = trace.lanes.filter((lane) => lane.bars.length > 0); // the table lists the workers that had no task
const margin = 30 + 7 * Math.max(0, ...lanes.map((lane) => lane.name.length));
const laneHeight = lanes.length > 32 ? 14 : 26;
const whole = [0, Math.max(trace.length, 1)];
let view = whole;
let dragStart = null;

const chartWidth = () => canvas.clientWidth - margin - 30;
const xOf = (time) => margin + ((time - view[0]) / (view[1] - view[0])) * chartWidth();
const timeOf = (x) => view[0] + ((x - margin) / chartWidth()) * (view[1] - view[0]);
const ms = (time) => `${+(time / 1000).toFixed(3)} ms`;

function drawAxis(bottom) {
  const rough = ((view[1] - view[0]) * 90) / chartWidth();
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  pen.textAlign = "center";
  for (let time = Math.ceil(view[0] / step) * step; time <= view[1]; time += step) {
    pen.fillStyle = "#e3e7ea";
    pen.fillRect(xOf(time), 0, 1, bottom + 4);
    pen.fillStyle = "#4a555f";
    pen.fillText(ms(time), xOf(time), bottom + 14);
  }
}

function drawLane(lane, top) {
  pen.textAlign = "right";
  pen.fillStyle = "#1c2329";
  pen.fillText(lane.name, margin - 10, top + laneHeight / 2);
  for (const [start, length, kind, , isCritical] of lane.bars) {
    if (start > view[1] || start + length < view[0]) continue;
    const left = xOf(Math.max(start, view[0]));
    const full = xOf(Math.min(start + length, view[1])) - left;
    const width = full > 4 ? full - 1 : Math.max(full, 0.3);
    pen.fillStyle = trace.kinds[kind].colour;
    pen.fillRect(left, top + 2, width, laneHeight - 7);
    pen.fillStyle = "#000";
    if (isCritical) pen.fillRect(left, top + laneHeight - 5, width, 3);
  }
}

function draw() {
  const bottom = lanes.length * laneHeight;
  canvas.style.height = `${bottom + 24}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = (bottom + 24) * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  if (chartWidth() <= 0) return;
  drawAxis(bottom);
  lanes.forEach((lane, row) => drawLane(lane, row * laneHeight));
}

function describe(event) {
  const lane = lanes[Math.floor(event.offsetY / laneHeight)];
  const [from, to] = [timeOf(event.offsetX - 1), timeOf(event.offsetX + 1)];
  const bar = lane?.bars.find(([start, length]) => start <= to && start + length >= from);
  if (!bar) return "";
  const [start, length, kind, amount, isCritical, place] = bar;
  const isTransfer = kind === trace.kinds.length - 1;
  const size = isTransfer ? `${+(amount / 2 ** 20).toPrecision(3)} MiB` : `${((1e6 * amount) / Math.max(length, 1)).toFixed(1)} GFLOP/s`;
  return `${trace.kinds[kind].name}${place ? ` on ${place}` : ""}, ${lane.name}: ${ms(length)} from ${ms(start)}, ${size}${isCritical ? ", on the critical path" : ""}`;
}

canvas.onmousedown = (event) => (dragStart = event.offsetX);
canvas.onmousemove = (event) => {
  document.getElementById("detail").textContent = describe(event);
  if (dragStart === null) return;
  draw();
  pen.fillStyle = "#0003";
  pen.fillRect(dragStart, 0, event.offsetX - dragStart, lanes.length * laneHeight);
};
window.onmouseup = (event) => {
  if (dragStart === null) return;
  const ends = [dragStart, event.clientX - canvas.getBoundingClientRect().left].sort((a, b) => a - b);
  const chosen = [Math.max(timeOf(ends[0]), view[0]), Math.min(timeOf(ends[1]), view[1])];
  if (ends[1] - ends[0] > 4 && chosen[1] - chosen[0] >= 10) view = chosen;
  dragStart = null;
  draw();
};
canvas.ondblclick = () => {
  view = whole;
  draw();
};
window.onresize = draw;

for (const kind of new Set(lanes.flatMap((lane) => lane.bars.map((bar) => bar[2])))) {
  const entry = document.getElementById("legend").appendChild(document.createElement("span"));
  entry.textContent = trace.kinds[kind].name;
  entry.style.borderColor = trace.kinds[kind].colour;
}
draw();
