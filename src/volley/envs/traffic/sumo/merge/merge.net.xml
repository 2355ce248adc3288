<?xml version="1.0" encoding="UTF-8"?>

<!-- generated on 2026-12-25T22:58:58.717611+00:00 by Eclipse SUMO netconvert 1.28.0
<netconvertConfiguration xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="http://sumo.dlr.de/xsd/netconvertConfiguration.xsd">

    <input>
        <node-files value="merge.nod.xml"/>
        <edge-files value="merge.edg.xml"/>
        <connection-files value="merge.con.xml"/>
    </input>

    <output>
        <output-file value="merge.net.xml"/>
    </output>

</netconvertConfiguration>
-->

<net version="1.20" junctionCornerDetail="5" limitTurnSpeed="5.50" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="http://sumo.dlr.de/xsd/net_file.xsd">

    <location netOffset="0.00,-3.50" convBoundary="0.00,0.00,320.00,7.00" origBoundary="0.00,3.50,320.00,10.50" projParameter="!"/>

    <edge id=":joined_0" function="internal">
        <lane id=":joined_0_0" index="0" speed="25.00" length="0.10" width="3.50" shape="80.00,1.75 80.00,1.75"/>
        <lane id=":joined_0_1" index="1" speed="25.00" length="0.10" width="3.50" shape="80.00,5.25 80.00,5.25"/>
    </edge>
    <edge id=":joined_2" function="internal">
        <lane id=":joined_2_0" index="0" speed="25.00" length="0.10" width="3.50" shape="80.00,-1.75 80.00,-1.75"/>
    </edge>
    <edge id=":narrowed_0" function="internal">
        <lane id=":narrowed_0_0" index="0" speed="25.00" length="0.10" width="3.50" shape="220.00,1.75 220.00,1.75"/>
        <lane id=":narrowed_0_1" index="1" speed="25.00" length="0.10" width="3.50" shape="220.00,5.25 220.00,5.25"/>
    </edge>

    <edge id="exit" from="narrowed" to="end" priority="2">
        <lane id="exit_0" index="0" speed="25.00" length="100.00" width="3.50" shape="220.00,1.75 320.00,1.75"/>
        <lane id="exit_1" index="1" speed="25.00" length="100.00" width="3.50" shape="220.00,5.25 320.00,5.25"/>
    </edge>
    <edge id="main" from="start" to="joined" priority="2">
        <lane id="main_0" index="0" speed="25.00" length="80.00" width="3.50" shape="0.00,1.75 80.00,1.75"/>
        <lane id="main_1" index="1" speed="25.00" length="80.00" width="3.50" shape="0.00,5.25 80.00,5.25"/>
    </edge>
    <edge id="ramp" from="ramp" to="joined" priority="-1" shape="0.00,0.00 80.00,0.00">
        <lane id="ramp_0" index="0" speed="25.00" length="80.00" width="3.50" shape="0.00,-1.75 80.00,-1.75"/>
    </edge>
    <edge id="weave" from="joined" to="narrowed" priority="2">
        <lane id="weave_0" index="0" speed="25.00" length="140.00" width="3.50" acceleration="1" shape="80.00,-1.75 220.00,-1.75"/>
        <lane id="weave_1" index="1" speed="25.00" length="140.00" width="3.50" shape="80.00,1.75 220.00,1.75"/>
        <lane id="weave_2" index="2" speed="25.00" length="140.00" width="3.50" shape="80.00,5.25 220.00,5.25"/>
    </edge>

    <junction id="end" type="dead_end" x="320.00" y="7.00" incLanes="exit_0 exit_1" intLanes="" shape="320.00,-0.00 320.00,7.00"/>
    <junction id="joined" type="priority" x="80.00" y="7.00" incLanes="main_0 main_1 ramp_0" intLanes=":joined_0_0 :joined_0_1 :joined_2_0" shape="80.00,7.00 80.00,-3.50 80.00,7.00" radius="0.00">
        <request index="0" response="000" foes="000" cont="0"/>
        <request index="1" response="000" foes="000" cont="0"/>
        <request index="2" response="000" foes="000" cont="0"/>
    </junction>
    <junction id="narrowed" type="priority" x="220.00" y="7.00" incLanes="weave_0 weave_1 weave_2" intLanes=":narrowed_0_0 :narrowed_0_1" shape="220.00,7.00 220.00,-3.50 220.00,7.00" radius="0.00">
        <request index="0" response="00" foes="00" cont="0"/>
        <request index="1" response="00" foes="00" cont="0"/>
    </junction>
    <junction id="ramp" type="dead_end" x="0.00" y="0.00" incLanes="" intLanes="" shape="0.00,0.00 0.00,-3.50"/>
    <junction id="start" type="dead_end" x="0.00" y="7.00" incLanes="" intLanes="" shape="0.00,7.00 0.00,0.00"/>

    <connection from="main" to="weave" fromLane="0" toLane="1" via=":joined_0_0" dir="s" state="M"/>
    <connection from="main" to="weave" fromLane="1" toLane="2" via=":joined_0_1" dir="s" state="M"/>
    <connection from="ramp" to="weave" fromLane="0" toLane="0" pass="1" via=":joined_2_0" dir="s" state="M"/>
    <connection from="weave" to="exit" fromLane="1" toLane="0" via=":narrowed_0_0" dir="s" state="M"/>
    <connection from="weave" to="exit" fromLane="2" toLane="1" via=":narrowed_0_1" dir="s" state="M"/>

    <connection from=":joined_0" to="weave" fromLane="0" toLane="1" dir="s" state="M"/>
    <connection from=":joined_0" to="weave" fromLane="1" toLane="2" dir="s" state="M"/>
    <connection from=":joined_2" to="weave" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":narrowed_0" to="exit" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":narrowed_0" to="exit" fromLane="1" toLane="1" dir="s" state="M"/>

</net>
