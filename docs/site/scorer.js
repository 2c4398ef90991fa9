// A page whose own title contains the whole query comes first, and a notebook before any other.
Scorer.score = ([name, title, anchor, , score]) => {
  const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
  if (anchor || !title.toLowerCase().includes(query)) return score;
  return score + (/^\d/.test(name) ? 200 : 100);
};
