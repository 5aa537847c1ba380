% A made-up grid with a tap, a phase shifter, a shunt, a branch out of service and gaps in its bus
% numbers. The loads are those that its voltages give.
function mpc = demo
mpc.baseMVA = 100;

% bus type Pd Qd Gs Bs area Vm Va
mpc.bus = [
	10	1	99.0368	-64.0532	0	0	1	1.01	2.0;
	20	3	0	0	0	0	1	1.04	10.0;
	35	1	54.152	-12.58	0	0	1	1.0	1.5;
	40	1	63.1392	36.1255	1	12	1	1.0	-2.0;
	77	1	86.3496	15.0707	0	0	1	0.97	-2.5;
];

% bus Pg Qg Qmax Qmin Vg mBase status
mpc.gen = [
	20	0	0	300	-300	1.04	100	1;
];

% from to r x b rateA rateB rateC ratio angle status
mpc.branch = [
	20	10	0.02	0.08	0.04	0	0	0	0	0	1;
	20	35	0.03	0.12	0.03	0	0	0	0	0	1;
	10	35	0.05	0.2	0.02	0	0	0	0	0	1;
	10	40	0.002	0.1	0	0	0	0	0.97	0	1;
	35	77	0.001	0.15	0	0	0	0	1.02	-3	1;
	40	77	0.06	0.18	0.01	0	0	0	0	0	1;
	20	77	0.01	0.05	0	0	0	0	0	0	0;
];
