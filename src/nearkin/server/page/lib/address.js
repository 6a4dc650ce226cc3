// The page's address names the view and what it shows, so that Back, reloading and links work.

export const link = (view, query) => `#${view}?${new URLSearchParams(query)}`;

export function address() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, query: new URLSearchParams(query.join("?")) };
}
