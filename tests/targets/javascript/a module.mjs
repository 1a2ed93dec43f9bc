export const unused = 1;

function inModule() {
  globalThis.parkInModule();
}

inModule();
