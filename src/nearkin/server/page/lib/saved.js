// Values that this browser keeps.

/** A JSON value in `localStorage` or `sessionStorage`, or in memory where those are refused. */
export function saved(storage, name) {
  const key = `nearkin ${location.pathname} ${name}`; // Services may share a site, under prefixes.
  let unsaved = null;
  return {
    get() {
      try {
        return unsaved ?? JSON.parse(window[storage].getItem(key));
      } catch {
        return null;
      }
    },
    set(value) {
      unsaved = null;
      try {
        if (value === null) window[storage].removeItem(key);
        else window[storage].setItem(key, JSON.stringify(value));
      } catch {
        unsaved = value;
      }
    },
  };
}
