// A round of hand readings. Each is sent as it is saved, and waits on the phone if there is no signal.

import { $, call, toast } from "./server.js";
import { tr, trn } from "./words.js";

const { now, offset, ponds, site, entered } = JSON.parse($("#round").textContent);
const NAMES = ["do", "temperature", "ph"];
const ROUND = 3 * 3600e3; // A reading this recent belongs to the round that is under way.
const form = $("#entry");
const fields = NAMES.map((name) => form.elements[name]);
const unsent = JSON.parse(localStorage.getItem("limnos-unsent") ?? "[]");

// Times go by the service's clock and the farm's zone, because a phone's may be wrong.
const drift = now - Date.now();
const clock = () => Math.floor((Date.now() + drift) / 1e3) * 1e3;
const onTheFarm = (time) => new Date(new Date(time).getTime() + offset * 1e3).toISOString().slice(0, 16);

let pond, editing, active, untouched, chosenTime, chosenAt, busy;

function select(field) {
  [active, untouched] = [field, true];
  for (const each of fields) each.classList.toggle("active", each === field);
}

function open(name, reading) {
  [pond, editing] = [name, reading];
  for (const field of fields) field.value = reading?.[field.name] ?? "";
  select(fields[0]);
  if (fields.includes(document.activeElement)) fields[0].focus();
  draw();
}

const all = () => [...entered.filter((old) => !unsent.some((each) => replaces(each, old))), ...unsent];
const sameTime = (one, other) => new Date(one).getTime() === new Date(other).getTime();
const takenAt = (site, time, old) => site === old.site && sameTime(time, old.time);
// As on the server: a correction removes all that has its pond and time. Any other reading of that
// time joins the first, unless one of their values differs. Then both are kept.
const replaces = (reading, old) => reading.replaces !== undefined && takenAt(reading.site, reading.replaces, old);
const joins = (reading, old) =>
  takenAt(reading.site, reading.time, old) && NAMES.every((name) => (reading[name] ?? old[name]) === (old[name] ?? reading[name]));
const byTime = (one, other) => new Date(other.time) - new Date(one.time);

function ofThisRound(name) {
  const middle = chosenTime ?? clock();
  return all().sort(byTime).find((each) => each.site === name && Math.abs(middle - new Date(each.time)) < ROUND);
}

function next() {
  const at = ponds.indexOf(pond);
  const ahead = [...ponds.slice(at + 1), ...ponds.slice(0, at + 1)];
  open(ahead.find((name) => !ofThisRound(name)) ?? ahead[0]);
}

function line(left, right, reading, onclick) {
  const button = Object.assign(document.createElement("button"), { onclick });
  button.append(
    Object.assign(document.createElement("span"), { textContent: left }),
    Object.assign(document.createElement("b"), { textContent: right, className: unsent.includes(reading) ? "bad" : "" }),
  );
  return button;
}

function showTime() {
  // A time that was set for one round must not be given to the next.
  if (Date.now() - chosenAt > 20 * 60e3) chosenTime = undefined;
  if (document.activeElement !== $("#time")) $("#time").value = onTheFarm(editing?.moved ?? editing?.time ?? chosenTime ?? clock());
}

function draw() {
  form.hidden = !ponds.length;
  $("#none").hidden = ponds.length > 0;
  $("#site").textContent = pond ?? "";
  const done = ponds.filter(ofThisRound).length;
  $("#place").textContent = editing ? tr("Correcting") : tr("{done} of {count} done", { done, count: ponds.length });
  $("#skip").textContent = editing ? tr("Cancel") : tr("Skip");
  $("#remove").hidden = !editing;
  showTime();
  const go = (name, reading) => () => (open(name, reading), scrollTo(0, 0));
  $("#ponds").replaceChildren(
    ...ponds.map((name) => {
      const reading = ofThisRound(name);
      const button = line(name, reading ? (reading.do ?? "✓") : "–", reading, go(name));
      button.ariaCurrent = name === pond;
      return button;
    }),
  );
  $("#history").hidden = !all().length;
  $("#entered").replaceChildren(
    ...all().sort(byTime).map((each) => {
      const values = [each.do != null && `${each.do} mg/L`, each.temperature != null && `${each.temperature} °C`, each.ph != null && `pH ${each.ph}`];
      const right = unsent.includes(each) ? tr("not sent") : values.filter(Boolean).slice(0, 2).join(" · ");
      return line(`${onTheFarm(each.time).slice(11)} ${each.site}`, right, each, go(each.site, each));
    }),
  );
  $("#unsent").textContent = unsent.length
    ? trn("{n} reading is only on this phone, so it can raise no alert. Keep this page open until it is sent.", "{n} readings are only on this phone, so they can raise no alert. Keep this page open until they are sent.", unsent.length)
    : "";
  localStorage.setItem("limnos-unsent", JSON.stringify(unsent));
}

function say(text, bad = false) {
  Object.assign($("#said"), { textContent: text, className: bad ? "bad" : "" });
}

function answer(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

// Whether the reading can be sent again, after the service has asked about one of its values.
async function settle(reading, { detail, name, meant, possible }) {
  $("#question h2").textContent = reading.site;
  $("#question p").textContent = detail;
  Object.assign($("[value=meant]"), { hidden: meant === null, textContent: tr("Yes, {value}", { value: meant }) });
  Object.assign($("[value=sure]"), { hidden: !possible, textContent: tr("Keep {value}", { value: reading[name] }) });
  // These open over Save, so a double tap on it must not answer.
  const answers = document.querySelectorAll("#question button");
  for (const button of answers) button.disabled = true;
  setTimeout(() => answers.forEach((button) => (button.disabled = false)), 700);
  const choice = await answer($("#question"));
  if (choice === "meant") reading[name] = meant;
  else if (choice === "sure") reading.sure = [...(reading.sure ?? []), name];
  else reading.retype = name;
  return Boolean(choice);
}

function drop(list, test) {
  list.splice(0, list.length, ...list.filter((each) => !test(each)));
}

// "sent", "later" if the service cannot be reached, or "wrong" if it must be typed again.
async function send(reading) {
  try {
    const stored = await call("/api/hand-readings", { json: reading, signal: AbortSignal.timeout(5e3) });
    drop(unsent, (each) => each === reading);
    drop(entered, (old) => replaces({ ...reading, site: stored.site }, old));
    const first = entered.find((old) => joins(stored, old));
    if (first) for (const name of NAMES) first[name] ??= stored[name];
    else entered.push(stored);
    if (stored.site !== reading.site) drop(ponds, (name) => name === reading.site);
    return "sent";
  } catch (error) {
    if (error.status === 409) return (await settle(reading, error.body)) ? send(reading) : "wrong";
    if (error.status !== 422) return "later";
    toast(error.message, { bad: true });
    reading.retype = "do";
    return "wrong";
  }
}

async function exclusively(work) {
  if (busy) return;
  $("#save").disabled = busy = true;
  try {
    await work();
  } finally {
    $("#save").disabled = busy = false;
    draw();
  }
}

async function save() {
  showTime();
  chosenAt = Date.now();
  const reading = { site: pond, time: new Date(editing?.moved ?? editing?.time ?? chosenTime ?? clock()).toISOString() };
  for (const field of fields) {
    const text = field.value.normalize("NFKC").trim().replace(/[,。]/, ".");
    if (text && !/^-?(\d+\.?\d*|\.\d+)$/.test(text)) return select(field), say(tr("That is not a number."), true);
    reading[field.name] = text ? Number(text) : null;
  }
  if (NAMES.every((name) => reading[name] === null)) return say(tr("Enter at least one value."), true);
  if (editing) reading.replaces = editing.replaces ?? editing.time;
  unsent.push(reading);
  localStorage.setItem("limnos-unsent", JSON.stringify(unsent));
  const outcome = await send(reading);
  if (outcome === "wrong") {
    drop(unsent, (each) => each === reading);
    return select(form.elements[reading.retype]);
  }
  drop(unsent, (each) => each === editing);
  const values = { site: reading.site, value: reading.do === null ? "" : `${reading.do} mg/L` };
  say(outcome === "sent" ? tr("Saved: {site} {value}", values) : tr("No signal. {site} will be sent later.", values), outcome !== "sent");
  next();
}

async function retry() {
  for (const reading of unsent.filter((each) => !each.retype && each !== editing)) {
    const outcome = await send(reading);
    if (outcome === "later") return;
    if (outcome === "wrong") return open(reading.site, reading);
    say(tr("Saved: {site} {value}", { site: reading.site, value: reading.do === null ? "" : `${reading.do} mg/L` }));
  }
}

form.onsubmit = (event) => (event.preventDefault(), exclusively(save));
$(".keys").onclick = ({ target }) => {
  const key = target.dataset.key;
  if (!key) return;
  const before = untouched && key !== "back" ? "" : active.value;
  untouched = false;
  if (key === "back") active.value = before.slice(0, -1);
  else if (before.length < 6 && !(key === "." && before.includes("."))) active.value = before + key;
};
for (const field of fields) {
  field.onfocus = () => select(field);
  // A finger uses the page's own keys, so the phone's keyboard does not cover them.
  field.parentElement.ontouchend = (event) => (event.preventDefault(), select(field));
}
$("#skip").onclick = () => (editing ? open(pond) : open(ponds[(ponds.indexOf(pond) + 1) % ponds.length]));
$("#time").onchange = ({ target }) => {
  const time = target.value ? Date.parse(`${target.value}Z`) - offset * 1e3 : undefined;
  if (editing) editing.moved = time;
  else [chosenTime, chosenAt] = [time, Date.now()];
};
$("#remove").onclick = () =>
  exclusively(async () => {
    const stored = (each) => takenAt(editing.site, editing.replaces ?? editing.time, each);
    const old = entered.find(stored);
    try {
      if (old) await call(`/api/hand-readings?${new URLSearchParams({ site: old.site, time: old.time })}`, { method: "DELETE" });
    } catch (error) {
      return toast(error.message, { bad: true });
    }
    drop(entered, stored);
    drop(unsent, (each) => each === editing);
    say(tr("The reading is removed."));
    open(pond);
  });
$("#add").onclick = async () => {
  const input = $("#adding input");
  input.value = "";
  if (!(await answer($("#adding"))) || !input.value.trim()) return;
  if (!ponds.includes(input.value.trim())) ponds.push(input.value.trim());
  open(input.value.trim());
  scrollTo(0, 0);
};

for (const name of [site, ...unsent.map((each) => each.site)]) if (name && !ponds.includes(name)) ponds.push(name);
open(site ?? ponds.find((name) => !ofThisRound(name)) ?? ponds[0]);
const catchUp = () => unsent.some((each) => !each.retype) && exclusively(retry);
addEventListener("online", catchUp);
setInterval(() => (showTime(), catchUp()), 15e3);
catchUp();
