belief network "garden"
// Every kind of entry that pgmkit reads.
properties { type note = string, "a remark"; }
node rain { name: "Rain?"; type : discrete [ 2 ] = { "no", "<5% (light)" }; position: (10, 20); }
node hose { type: discrete[3] = { "off", "low", "high" }; }
node wet { type : discrete [ 2 ] = { "no", "yes" }; }
probability ( rain ) { 0.8, 0.2; }
probability ( hose ) { 0.5, 0.25, 0.25; }
probability ( wet | rain, hose ) {
  default : 0.1, 0.9;
  (0, 1) : 0.4, 0.6;
  (0, 0) : 1, 0;
}
