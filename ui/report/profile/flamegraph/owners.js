"use strict";

// The threads and processes that the page can be narrowed to.

/**
 * @typedef {object} Owner
 * @property {string} key For the URL.
 * @property {string} name
 * @property {Set<number> | null} threads Their numbers; null for all.
 * @property {number} level How far it is indented in the menu.
 */

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 * @returns {Item[][]} In the order of their first members.
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    if (!groups.get(keyOf(item))?.push(item))
      groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}

/** @param {Thread[]} threads */
function cpuTimeOf(threads) {
  return threads.reduce((sum, thread) => sum + thread.cpu, 0);
}

/** Everything, each of several processes, and each thread. */
function listOwners() {
  /** @type {Owner[]} */
  const list = [{key: "", name: "all threads", threads: null, level: 0}];
  /** @type {(key: string, name: string, threads: Thread[], level: number) => unknown} */
  const add = (key, name, threads, level) =>
      list.push({key, name, threads: new Set(threads.map(thread => thread.number)), level});
  const processes = groupBy(profile.threads, thread => thread.processNumber)
                        .sort((a, b) => cpuTimeOf(b) - cpuTimeOf(a));
  const several = processes.length > 1;
  for (const threads of processes) {
    const {processNumber, process, pid} = threads[0];
    if (several)
      add(`process-${processNumber}`, `${process} (process ${pid})`, threads, 0);
    for (const thread of several && threads.length === 1 ? [] : threads)
      add(`thread-${thread.number}`, `${thread.name} (${thread.tid})`, [thread], several ? 1 : 0);
  }
  return list;
}

const owners = listOwners();
