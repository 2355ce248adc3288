<!-- The flows, sizes and desired speeds of Volley's merge, with SUMO's own drivers. -->
<routes>
    <vTypeDistribution id="mixed">
        <vType id="car" probability="0.85" length="4.5" width="1.8" accel="2.6" speedFactor="normc(0.9,0.06,0.8,1)"/>
        <vType id="truck" probability="0.09" vClass="truck" length="10" width="2.5" accel="1.2" maxSpeed="23" speedFactor="normc(0.9,0.06,0.8,1)"/>
        <vType id="bus" probability="0.06" vClass="bus" length="12" width="2.5" accel="1.4" maxSpeed="25" speedFactor="normc(0.9,0.06,0.8,1)"/>
    </vTypeDistribution>
    <route id="through" edges="main weave exit"/>
    <route id="joining" edges="ramp weave exit"/>
    <flow id="ramp" type="mixed" route="joining" begin="0" end="7200" period="exp(0.29)" departSpeed="15"/>
    <flow id="right" type="mixed" route="through" begin="0" end="7200" period="exp(0.5)" departLane="0" departSpeed="18"/>
    <flow id="left" type="mixed" route="through" begin="0" end="7200" period="exp(0.5)" departLane="1" departSpeed="18"/>
</routes>
