// Holds the core to its software model in every generation. It reads bench.hex, so run it in this folder:
//
//     iverilog -o bench core.v bench.v && vvp bench
//
// For each search bench.hex has the walls, the seed, the number of generations and whether the goal is reached;
// then, for each generation, the best route, the survivors' merits and every child's genome.
module bench;
  localparam POPULATION = @{population}, MOVES = @{moves}, PERIOD = @{period}, SEARCHES = @{searches};

  reg clk = 0, start = 0;
  reg [@{seed_bits}-1:0] seed = 0, next_seed;
  reg [@{walls_bits}-1:0] walls = 0, next_walls;
  wire busy, solved, exhausted, tick;
  wire [@{generation_bits}-1:0] generation;
  wire [2*MOVES-1:0] route;
  wire [2*POPULATION-1:0] children;
  wire [@{merits_bits}-1:0] merits;

  maze_core core (
      .clk(clk), .rst(1'b0), .start(start), .seed(seed), .walls(walls), .busy(busy), .solved(solved),
      .exhausted(exhausted), .tick(tick), .generation(generation), .route(route), .children(children), .merits(merits)
  );

  reg [2*MOVES-1:0] genomes[0:POPULATION-1];
  reg [2*MOVES-1:0] expected_genome;
  reg [@{merits_bits}-1:0] expected_merits;
  reg [@{generation_bits}-1:0] generations;
  reg expected_solved;
  integer file, now, child, cycles;

  task check(input passed, input [8*32-1:0] what);
    if (passed !== 1) $fatal(1, "FAIL: %0s, with seed %0d in generation %0d", what, seed, now);
  endtask

  task clock;
    begin
      #1 clk = 1;
      #1 clk = 0;
    end
  endtask

  task check_generation;
    begin
      repeat (PERIOD) begin
        check(busy, "stopped early");
        clock;
        cycles = cycles + 1;
        for (child = 0; child < POPULATION; child = child + 1)
          genomes[child] = {children[2*child+:2], genomes[child][2*MOVES-1:2]};
      end
      check(tick && generation == now[@{generation_bits}-1:0], "wrong count");
      check($fscanf(file, "%h %h", expected_genome, expected_merits) == 2, "bench.hex is cut short");
      check(route == expected_genome, "wrong route");
      check(merits == expected_merits, "wrong ranking");
      for (child = 0; child < POPULATION; child = child + 1) begin
        check($fscanf(file, "%h", expected_genome) == 1, "bench.hex is cut short");
        check(genomes[child] == expected_genome, "wrong child");
      end
    end
  endtask

  initial begin
    file = $fopen("bench.hex", "r");
    check(file != 0, "cannot open bench.hex");
    repeat (SEARCHES) begin
      check($fscanf(file, "%h %h %h %h", next_walls, next_seed, generations, expected_solved) == 4, "bench.hex is cut short");
      {walls, seed, start} = {next_walls, next_seed, 1'b1};
      clock;
      {walls, start} = 0;
      cycles = 0;
      for (now = 1; now <= generations; now = now + 1) check_generation;
      check(!busy && solved == expected_solved && exhausted == !expected_solved, "wrong ending");
      $display("seed %0d solved %0d generations %0d cycles %0d route %0h", seed, solved, generation, cycles, route);
    end
    $display("PASS");
    $finish;
  end
endmodule
