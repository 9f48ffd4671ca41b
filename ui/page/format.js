// Writes quantities for people, and works out the few that several views show.

export const count = (n) => n.toLocaleString("en-US");

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  let n = Number(bytes.toPrecision(3)), unit = 0;
  for (; n >= 1000; unit++) n /= 1000;
  return `${Number(n.toPrecision(3))} ${["B", "kB", "MB", "GB", "TB", "PB", "EB"][unit]}`;
}

export function duration(ms) {
  const seconds = Math.round(ms / 1000), minutes = Math.floor(seconds / 60);
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)} ms`;
  if (seconds < 60) return `${Number((ms / 1000).toFixed(ms < 10000 ? 2 : 1))} s`;
  const text = minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return text.replace(/ 0 \w+$/, "");
}

export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export const shortID = (job) => job.id.split("_").at(-1);

export const label = (job, attempt) => [shortID(job), attempt.stage, attempt.task, attempt.number].join(".");

export function elapsed(job) {
  if (job.ended) return duration(new Date(job.ended) - new Date(job.submitted));
  return duration(Math.round((Date.now() - new Date(job.submitted)) / 1000) * 1000);
}

export const share = (stage) => (stage.bytes ? stage.done_bytes / stage.bytes : stage.done / stage.tasks);
