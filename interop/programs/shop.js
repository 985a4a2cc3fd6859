// The lines that end in "added" are only in the second build.
// A remark that moves all code below it. // added
// added
function total(ms) {
  const end = Date.now() + Number(ms);
  for (let i = 0; i % 200000 !== 0 || Date.now() < end; i++);
}

function apply(ms, step) {
  step(Date.now() + ms);
}

function checkout(scale) {
  apply(20, (end) => { for (let i = 0; i % 200000 !== 0 || Date.now() < end; i++); }); // added
  apply(150, (end) => { for (let i = 0; i % 200000 !== 0 || Date.now() < end; i++); });
  apply(500 * scale, (end) => { for (let i = 0; i % 200000 !== 0 || Date.now() < end; i++); });
  total(400);
  total("500");
}

checkout(Number(process.argv[2]));
