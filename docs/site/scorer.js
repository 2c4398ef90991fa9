// A page whose own title holds the whole query comes first.
Scorer.score = ([, title, anchor, , score]) => {
  const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
  return !anchor && title.toLowerCase().includes(query) ? score + 100 : score;
};
